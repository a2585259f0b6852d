; A program's own malloc, odd declarations and allocators that are never called are left alone.
; PASSES: closurex-heap

declare i8* @calloc(i32, i32)
declare i8* @realloc(...)
declare i8* @valloc(i64)

define i8* @malloc(i64 %size) {
  ret i8* null
}

define void @allocate() {
  %a = call i8* @malloc(i64 1)
  %b = call i8* @calloc(i32 2, i32 3)
  %c = call i8* (...) @realloc(i8* %a, i64 4)
  ret void
}
