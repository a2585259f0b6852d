; A file-local function named main is not the program's entry.
; PASSES: closurex-rename-main

define internal i32 @main() {
  ret i32 0
}
