#include "tables/text_source.h"

#include <sys/stat.h>
#include <sys/types.h>
#include <unistd.h>

#include <bit>
#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <cstring>
#include <cwchar>
#include <locale>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace kiln::tables {
namespace {

constexpr size_t kChunkBytes = size_t{1} << 16;

// How such a file starts, and what to tell the user.
constexpr std::pair<std::string_view, std::string_view> kBinaryFormats[] = {
    {"BZh", "bzip2 data; unpack it with bzcat"},
    {"\x1f\x8b", "gzip data; unpack it with zcat"},
    {"\3757zXZ", "xz data; unpack it with xzcat"},
    {"\x28\xb5\x2f\xfd", "zstd data; unpack it with zstdcat"},
    {"PK\3\4", "a zip archive; unpack it with unzip"},
    {"SQLite format 3", "a SQLite database; Kiln reads the text form"},
};
constexpr size_t kHeaderBytes = 15;  // The longest of those.

absl::Status SystemError() { return absl::NotFoundError(std::strerror(errno)); }

}  // namespace

absl::StatusOr<TextSource> TextSource::Open(const std::string& path) {
  TextSource source("");
  if (path == "-") {
    source.file_ = {stdin, [](std::FILE*) { return 0; }};
  } else {
    source.file_ = {std::fopen(path.c_str(), "rb"), std::fclose};
  }
  struct stat about = {};
  if (source.file_ == nullptr ||
      fstat(fileno(source.file_.get()), &about) != 0) {
    return SystemError();
  }
  source.has_known_size_ = S_ISREG(about.st_mode);
  return source;
}

absl::StatusOr<std::string> TextSource::Read() {
  if (!std::exchange(has_read_header_, true)) {
    if (absl::Status status = ReadHeader(); !status.ok()) return status;
  }
  while (true) {
    std::string text =
        utf16_.has_value() ? ConvertUtf16() : std::exchange(unread_, {});
    if (!text.empty() || file_ == nullptr) return text;
    if (absl::Status status = ReadBytes(); !status.ok()) return status;
  }
}

// Unlike fread, read gives what a pipe has without waiting for a whole chunk.
absl::Status TextSource::ReadBytes() {
  const size_t kept = unread_.size();
  unread_.resize(kept + kChunkBytes);
  ssize_t count = 0;
  do {
    count = read(fileno(file_.get()), &unread_[kept], kChunkBytes);
  } while (count < 0 && errno == EINTR);
  if (count < 0) return SystemError();
  unread_.resize(kept + count);
  if (count == 0) file_.reset();
  return absl::OkStatus();
}

absl::Status TextSource::ReadHeader() {
  while (file_ != nullptr && unread_.size() < kHeaderBytes) {
    if (absl::Status status = ReadBytes(); !status.ok()) return status;
  }
  for (const auto& [magic, advice] : kBinaryFormats) {
    if (unread_.starts_with(magic)) {
      return absl::InvalidArgumentError(absl::StrCat("this is ", advice));
    }
  }
  if (unread_.starts_with("\xff\xfe")) utf16_ = std::endian::little;
  if (unread_.starts_with("\xfe\xff")) utf16_ = std::endian::big;
  return absl::OkStatus();
}

// A character that the chunk's end cuts in two stays in `unread_`. This does
// not use iconv, which loads modules that a statically linked driver cannot
// count on.
std::string TextSource::ConvertUtf16() {
  const size_t high = utf16_ == std::endian::big ? 0 : 1;
  std::u16string units(unread_.size() / 2, u'\0');
  for (size_t i = 0; i < units.size(); ++i) {
    units[i] = static_cast<char16_t>(
        static_cast<unsigned char>(unread_[2 * i + high]) << 8 |
        static_cast<unsigned char>(unread_[2 * i + 1 - high]));
  }
  using Converter = std::codecvt<char16_t, char8_t, std::mbstate_t>;
  const auto& converter = std::use_facet<Converter>(std::locale::classic());
  std::u8string text(3 * units.size(), u8'\0');
  std::mbstate_t state = {};
  const char16_t* in = units.data();
  char8_t* out = text.data();
  while (converter.out(state, in, units.data() + units.size(), in, out,
                       text.data() + text.size(), out) == Converter::error) {
    ++in;  // Half of a surrogate pair, with no partner.
    *out++ = u8'?';
  }
  unread_.erase(0, 2 * (in - units.data()));
  return {text.data(), out};
}

}  // namespace kiln::tables
