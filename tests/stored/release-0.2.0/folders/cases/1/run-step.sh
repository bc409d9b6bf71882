# Runs step $1 and notes its exit status, by which `surrogate tell` knows that the job has ended.
step=$1; shift
if [ "$step" = 1 ]; then : > exit-status.txt; fi
echo "$step running" >> exit-status.txt
(exec "$@")
status=$?
# A batch system signals a job's processes one by one, and a program may answer with any status, 0 included.
# The pause lets the signal reach this script too, so that a step that was cut off stays "running".
if [ $status = 0 ]; then sleep 0.25 2> /dev/null; else sleep 1; fi
if [ $? -gt 128 ]; then exit 143; fi
echo "$step $status" >> exit-status.txt
exit $status
