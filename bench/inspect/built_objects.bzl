"""The attributes of a program that uses built_objects.h."""

BUILT_OBJECTS_DATA = [
    "//kernels/gpu:code_objects",
    "@kiln_clang//:bin/llvm-objdump",
    "@kiln_clang//:bin/llvm-readobj",
]

BUILT_OBJECTS_ENV = {
    "CODE_OBJECTS": "$(rootpaths //kernels/gpu:code_objects)",
    "OBJDUMP": "$(rootpath @kiln_clang//:bin/llvm-objdump)",
    "READOBJ": "$(rootpath @kiln_clang//:bin/llvm-readobj)",
}
