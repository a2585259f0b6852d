; Calls of allocators show their sizes to the runtime. Pointers to allocators stay as they are.
; PASSES: closurex-heap

; CHECK: @pointer = global {{.*}} @malloc
@pointer = global i8* (i64)* @malloc

declare i8* @malloc(i64)
declare i8* @calloc(i64, i64)
declare i8* @realloc(i8*, i64)
declare i8* @_Znwm(i64)
declare i32 @__gxx_personality_v0(...)

; CHECK-LABEL: define void @allocate()
; CHECK-NEXT: call noalias {{.*}} @ign.closurex.malloc(i64 1)
; CHECK-NEXT: call {{.*}} @ign.closurex.calloc(i64 2, i64 3)
; CHECK-NEXT: call {{.*}} @ign.closurex.realloc({{.*}} %a, i64 4)
; CHECK-NEXT: invoke {{.*}} @ign.closurex._Znwm(i64 5)
define void @allocate() personality i32 (...)* @__gxx_personality_v0 {
  %a = call noalias i8* @malloc(i64 1)
  %b = call i8* @calloc(i64 2, i64 3)
  %c = call i8* @realloc(i8* %a, i64 4)
  %d = invoke i8* @_Znwm(i64 5) to label %done unwind label %failed
done:
  ret void
failed:
  %thrown = landingpad { i8*, i32 } cleanup
  resume { i8*, i32 } %thrown
}

; CHECK-LABEL: define internal {{.*}} @ign.closurex.malloc(
; CHECK: call void @__closurex_allocating(i64 1, i64 %0)
; CHECK: musttail call {{.*}} @malloc(i64 %0)
; CHECK: declare extern_weak void @__closurex_allocating(i64, i64)
; CHECK-LABEL: define internal {{.*}} @ign.closurex.calloc(
; CHECK: call void @__closurex_allocating(i64 %0, i64 %1)
; CHECK-LABEL: define internal {{.*}} @ign.closurex.realloc(
; CHECK: call void @__closurex_allocating(i64 1, i64 %1)
; CHECK-LABEL: define internal {{.*}} @ign.closurex._Znwm(
; CHECK: call void @__closurex_allocating(i64 1, i64 %0)
