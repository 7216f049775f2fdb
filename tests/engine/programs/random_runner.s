# run_case(code) calls the code with the registers, flags and stack that `machine` has, and puts them back there.
    .intel_syntax noprefix
    .set FLAGS, 13 * 8
    .set VECTORS, 16 * 8
    .set DATA, VECTORS + 16 * 32
    .set STACK_END, DATA + 320 * 8 + 128 * 8

    .macro each_register move
    .set at, 0
    .irp name, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r14
    \move mov, \name, at
    .set at, at + 8
    .endr
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15
    \move vmovdqu, ymm\n, (VECTORS+32*\n)
    .endr
    .endm

    .macro load instruction, name, at
    \instruction \name, [machine + \at]
    .endm

    .macro save instruction, name, at
    \instruction [machine + \at], \name
    .endm

    .globl run_case, data
run_case:
    .irp name, rbx, rbp, r12, r13, r14, r15
    push \name
    .endr
    mov [own_stack], rsp
    lea rsp, [machine + STACK_END]
    lea r15, [machine + DATA]
    mov r13, rdi
    each_register load
    movzx r14d, r14b
    and qword ptr [machine + FLAGS], 0x8d5
    push [machine + FLAGS]
    popf
    call r13
    pushf
    pop [machine + FLAGS]
    each_register save
    mov rsp, [own_stack]
    .irp name, r15, r14, r13, r12, rbp, rbx
    pop \name
    .endr
    ret

    .bss
    .globl machine
    .balign 64
machine:
    .skip DATA
data:
    .skip STACK_END - DATA
own_stack:
    .skip 8
    .section .note.GNU-stack, "", @progbits
