# A program without a C library whose functions f0 to f7 do what its standard input says: see test_calls.c.
# Each byte there is the number of a step. Fetching one takes 4 instructions.
    .set FUNCTIONS, 8
    .set STACK_SIZE, 1 << 16

    .macro fetch own
    mov script(%rip), %rax
    incq script(%rip)
    movzbl (%rax), %eax
    jmp *steps\own(, %rax, 8)
    .endm

    .macro step
    .pushsection .rodata
    .quad 9f
    .popsection
9:
    .endm

    .macro function own
    .pushsection .rodata
steps\own:
    .popsection
    .type f\own, @function
f\own:
    fetch \own
    .irp callee, 0, 1, 2, 3, 4, 5, 6, 7
    step                                # call
    push %rbx
    call f\callee
    pop %rbx
    fetch \own
    step                                # indirect call
    mov entries + 8 * \callee(%rip), %rcx
    call *%rcx
    fetch \own
    step                                # tail call
    jmp f\callee
    step                                # indirect tail call
    mov entries + 8 * \callee(%rip), %rcx
    jmp *%rcx
    step                                # signal, with the callee as its handler
    movq $f\callee, action(%rip)
    call raise
    fetch \own
    step                                # start of a coroutine, on a stack of its own
    call start\callee
    fetch \own
    step                                # setjmp into the mark of this number
    mov %rsp, marks + 16 * \callee(%rip)
    movq $8f, marks + 16 * \callee + 8(%rip)
8:  fetch \own
    step                                # longjmp to it
    mov $marks + 16 * \callee, %ecx
    call leap
    step                                # switch to the coroutine of this number, where 0 is the thread's own
    mov $\callee, %ecx
    call switch
    fetch \own
    .endr
    step                                # return
    ret
    step                                # work
    mov $10, %ecx
8:  dec %ecx
    jnz 8b
    fetch \own
    .size f\own, . - f\own
    .endm

    .macro begin name
    .type \name, @function
\name:
    .endm

    .text
    .irp own, 0, 1, 2, 3, 4, 5, 6, 7
    function \own
    begin start\own
    mov running(%rip), %rax
    mov %rsp, suspended(, %rax, 8)
    movq $\own, running(%rip)
    mov $stacks + STACK_SIZE * (\own + 1) - 64, %esp
    mov entries + 8 * \own(%rip), %rcx
    jmp *%rcx
    .size start\own, . - start\own
    .endr

    begin leap
    mov (%rcx), %rsp
    jmp *8(%rcx)
    .size leap, . - leap

    begin switch
    mov running(%rip), %rax
    mov %rsp, suspended(, %rax, 8)
    mov %rcx, running(%rip)
    mov suspended(, %rcx, 8), %rsp
    ret
    .size switch, . - switch

    begin raise
    mov $13, %eax                       # rt_sigaction
    mov $10, %edi
    mov $action, %esi
    xor %edx, %edx
    mov $8, %r10d
    syscall
    mov $39, %eax                       # getpid
    syscall
    mov %eax, %edi
    mov $10, %esi
    mov $62, %eax                       # kill
    syscall
    ret
    .size raise, . - raise

    begin restore
    mov $15, %eax                       # rt_sigreturn
    syscall
    .size restore, . - restore

    .globl _start
    begin _start
    xor %eax, %eax                      # read
    xor %edi, %edi
    mov $input, %esi
    mov $1 << 16, %edx
    syscall
    call f0
    mov $231, %eax                      # exit_group
    xor %edi, %edi
    syscall
    .size _start, . - _start

    .data
script: .quad input
entries: .quad f0, f1, f2, f3, f4, f5, f6, f7
action: .quad 0, 0x44000000, restore, 0 # SA_NODEFER and SA_RESTORER
    .lcomm running, 8
    .lcomm suspended, 8 * FUNCTIONS
    .lcomm marks, 16 * FUNCTIONS
    .lcomm input, 1 << 16
    .lcomm stacks, STACK_SIZE * FUNCTIONS
    .section .note.GNU-stack, "", @progbits
