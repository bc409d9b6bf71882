"""Where runs are done: this process, local workers, or an executor."""
