// Finds the problems in a file's lines, as the lines arrive.
//
// A line with neither a command nor a key is a *stray*. In a log, strays are
// passed over. In any other file each is an error, since it is probably a
// mistyped command. A file is a log if any line of it is MIOpen's, and the
// first such line may come late. So strays wait until that line or the file's
// end.

#ifndef KILN_BENCH_PROBLEMS_PROBLEM_FINDER_H_
#define KILN_BENCH_PROBLEMS_PROBLEM_FINDER_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "bench/problems/command_text.h"
#include "bench/problems/file_problem.h"
#include "tables/text_file.h"

namespace kiln::bench {

class ProblemFinder {
 public:
  void Add(tables::Line line);
  // Call it once, after the last line.
  void Finish();

  // The next problem, if one is ready. Problems come in the file's order, so
  // those after a waiting stray wait too, but only until the finder is full.
  std::optional<FileProblem> Take();

  // Whether it holds as much as it should. Then Take gives a problem.
  bool is_full() const;
  // How many problems it holds, strays included.
  size_t size() const { return problems_.size() + strays_.size(); }
  // Whether any line so far had a command or a key.
  bool has_found_any() const { return has_found_any_; }

  // For the user: what was corrected or passed over, in a few lines.
  std::vector<std::string> Notes() const;

 private:
  // Lines of one kind.
  struct Tally {
    void Add(int64_t line);

    int64_t count = 0;
    int64_t first_line = 0;
  };

  void ReadLine(const tables::Line& line);
  size_t ReadCommands(const tables::Line& line, size_t limit);
  void AddCommand(const tables::Line& line, CommandText command, bool is_last);
  void AddProblem(FileProblem problem);
  void AddError(const tables::Line& line, std::string_view message);
  void AddStray(int64_t line, absl::Status error);

  std::deque<FileProblem> problems_;
  size_t problem_bytes_ = 0;
  std::deque<FileProblem> strays_;
  // Text that the next line continues: an open list, or the end of one part of
  // a very long line.
  std::optional<tables::Line> unfinished_;
  bool is_log_ = false;
  bool is_finished_ = false;
  bool has_found_any_ = false;
  int64_t last_line_read_ = 0;  // The last that had a problem.
  int64_t last_comment_line_ = 0;
  Tally corrected_;
  Tally commented_out_;
  Tally other_operations_;
  Tally unlisted_strays_;
};

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_PROBLEM_FINDER_H_
