/* In place of CLASS's thread pool, which starts a thread for each wavenumber in curved space and needs the
 * C++ runtime library: every task runs at once, in the calling thread. Calls run side by side instead. */
#define with_arguments(...) __VA_ARGS__
#define declare_list_of_variables_inside_parallel_region(...) __VA_ARGS__

#define class_setup_parallel() int task_status = _SUCCESS_;
#define class_setup_parallel_optional(is_multi_threaded) class_setup_parallel()

#define class_run_parallel(captures, task) \
  if (task_status == _SUCCESS_) task_status = [captures]() { task }();
#define class_run_parallel_mutable(captures, task) \
  if (task_status == _SUCCESS_) task_status = [captures]() mutable { task }();

#define class_finish_parallel() class_finish_parallel_except()
#define class_finish_parallel_except(cleanup) \
  if (task_status != _SUCCESS_) {             \
    cleanup;                                  \
    return _FAILURE_;                         \
  }
