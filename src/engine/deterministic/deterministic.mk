# The functions of Valgrind's core that deterministic.c and tasks.c stand in front of.
DETERMINISTIC_WRAPPED := vgPlain_client_syscall vgModuleLocal_do_syscall_for_client_WRK vgPlain_sigframe_create \
    vgModuleLocal_acquire_sched_lock vgPlain_exit_thread vgPlain_tkill vgPlain_should_we_trace_this_child
