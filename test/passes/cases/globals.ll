; Writable globals are gathered with no explicit section or new alignment. Marked ones are kept.
; PASSES: closurex-globals

; CHECK: @data = global i32 1, align 4 #[[GATHERED:[0-9]+]]
@data = global i32 1, align 4
; CHECK: @zero = internal global i8 0 #[[GATHERED]]
@zero = internal global i8 0
; CHECK: @other = global i8 0 #[[GATHERED]]
@other = global i8 0
; CHECK: @kept = global i8 0, section "closurex_keep"{{$}}
@kept = global i8 0
; CHECK: @tentative = weak global i8 0, section "closurex_keep"{{$}}
@tentative = common global i8 0

@keep = private constant [14 x i8] c"closurex.keep\00", section "llvm.metadata"
@note = private constant [5 x i8] c"note\00", section "llvm.metadata"
%entry = type { i8*, i8*, i8*, i32, i8* }
@llvm.global.annotations = appending global [3 x %entry] [
  %entry { i8* @other, i8* bitcast ([5 x i8]* @note to i8*), i8* null, i32 1, i8* null },
  %entry { i8* @kept, i8* bitcast ([14 x i8]* @keep to i8*), i8* null, i32 2, i8* null },
  %entry { i8* @tentative, i8* bitcast ([14 x i8]* @keep to i8*), i8* null, i32 3, i8* null }
], section "llvm.metadata"

; CHECK: attributes #[[GATHERED]] = { "bss-section"=".bss.closurex" "data-section"=".data.closurex" }
