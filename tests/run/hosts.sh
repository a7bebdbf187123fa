#!/usr/bin/env bash
# Lists and files of hosts, and what an engine is told. tests/cluster has the real engines.
source "$(dirname "$0")/common.sh"

mkdir engines
printf '#!/bin/sh\necho "srun $*"\n' >engines/srun
printf '#!/bin/sh\necho "$1 $2 $3 $(%s -sd, "$4")"\n' "$(command -v paste)" >engines/mpiexec.hydra
chmod +x engines/*
shoal=$(command -v shoal)
run() { PATH=$scratch/engines "$shoal" run "$@"; }

# placed EXPECTED OPTION...
placed() {
    local expected=$1
    shift
    exits 0 run "$@" program
    equal "$output" "$expected"
}
placed "-n 8 -machinefile a:4,b:4" --hosts a:4,b:4
placed "-n 5 -machinefile a:4,b:1" --hosts a:4,b:4,c:4 -n 5
placed "-n 5 -machinefile a:3,b:2" -hosts a,b -n 5
placed "-n 3 -machinefile a:2,b:1" -H a,b -H A
placed "-n 6 -machinefile a:3,b:3" --host a:1,b -ppn 3

for text in 'a:2\nb\nc:3\n' 'a slots=2 max_slots=8\nb\nc\tSLOTS=3' 'a\nb\nc\nc\na\nc\n' \
    '\xef\xbb\xbf# nodes\r\n\r\n  a:2 # first\r\nb\r\nc:3\r\n\r\n' 'a:2\rb\rc cpu=3\r'; do
    printf %b "$text" >hostfile
    placed "-n 6 -machinefile a:2,b:1,c:3" --hostfile hostfile
done
placed "-n 6 -machinefile a:2,b:1,c:3" -machinefile hostfile

# Mappings, as Open MPI and Hydra have them.
placed "-n 5 -machinefile a:1,b:1,a:3" -H a:4,b:1 --map-by node
placed "-n 6 -machinefile a:1,b:1,a:1,b:1,a:2" -H a:4,b:4 -n 6 --rank-by node
placed "-n 4 -machinefile a:2,b:2" -H a:4,b:4 -n 4 --map-by node --rank-by slot
placed "-n 4 -machinefile a:1,b:1,a:1,b:1" -H a,b --map-by ppr:2:node --rank-by node
placed "-n 4 -machinefile a:2,b:2" -H a:4,b:4 -n 4 --map-by slot:SPAN
placed "-n 6 -machinefile a:2,b:2,a:2" -hosts a,b -n 6 -ppn 2
placed "-n 2 -machinefile a:1,b:1" -H a:4,b:4 -pernode
placed "-n 4 -machinefile a:1,b:3" -H a -n 1 program : -H b -n 3
placed "-n 4 -machinefile a:2,b:2" -H a:2,b:2 -n 1 program : -n 3
placed "-n 4 -machinefile a:2,b:2" -H a:2,b:2 -n 2 program : -H a:2,b:2 -n 2
placed "-n 2 -machinefile $HOSTNAME:1,b:1" program : -H b
printf 'a:2\nb\na\n' >hostfile
placed "-n 7 -machinefile a:2,b:1,a:3,b:1" -f hostfile -n 7
placed "-n 3 -machinefile a:1,b:1,a:1" --hostfile hostfile --map-by seq
placed "-n 3 -machinefile a:3" --hostfile hostfile -H a
printf 'a slots=2 max_slots=2\nb max-slots=2\nc slots=2\n' >hostfile
placed "-n 8 -machinefile a:2,b:2,c:4" --hostfile hostfile -n 8
printf 'rank 0=b slot=0\nrank 1=+n0 slot=0:1\n' >rankfile
placed "-n 2 -machinefile b:1,a:1" --hostfile hostfile -rf rankfile

refused() {
    exits 2 run "${@:2}" program
    printed "$1"
}
refused "5 ranks do not fit: max-slots leaves room for 4" --hostfile hostfile -H a,b -n 5
refused "--nooversubscribe leaves room for 6" --hostfile hostfile --nooversubscribe -n 7
refused "5 ranks do not fit" -H a,b -N 2 -n 5
refused "names d, which is not in the host file" --hostfile hostfile -H d
refused "rankfile does not place rank 2" -rf rankfile -n 3
refused "no other mapping" -rf rankfile --map-by socket
refused "orterun reaches the hosts by ssh" --engine orterun -H a -launcher fork

bad_file() {
    printf %b "$1" >hostfile
    exits 2 run --hostfile hostfile program
    printed "$2"
}
bad_file 'a\r\n\r\nb:many\r\n' 'hostfile:3: the count after a host'"'"'s name needs a whole number'
bad_file 'a\nb 4\n' 'hostfile:2: "4" is not understood'
bad_file 'a;b\n' 'hostfile:1: "a;b" is not a host'
bad_file '-oProxyCommand\n' 'is not a host'
bad_file '# none\n' 'hostfile names no host'
bad_file '\xff\xfea\0\n\0' 'UTF-16'
bad_file 'a:1048576\nb\n' 'more than 1048576 slots'
exits 2 run --hostfile missing program
printed "cannot read missing"

# Slurm's allocation is used unless it is this host alone, or the command is itself one of its tasks.
export SLURM_JOB_ID=7 SLURM_JOB_NUM_NODES=2 SLURM_NTASKS=3 SLURMD_NODENAME=a
exits 0 run program
printed "srun -n 3 --mpi=pmi2"
exits 0 run --hosts a:2,b program
printed "srun -n 3" "--nodelist a,a,b"
equal "$(SLURM_JOB_NUM_NODES=1 sorted run /bin/echo x)" x,x,x
equal "$(SLURM_STEP_NUM_TASKS=3 run -n 1 /bin/echo x)" x
equal "$(run --hosts localhost /bin/echo x)" x

# What Slurm says of each node counts, whatever number of tasks the job has inherited.
export SLURM_JOB_NODELIST='n[08-10]b,m' SLURM_TASKS_PER_NODE='2(x3),1' SLURM_JOB_CPUS_PER_NODE='4(x4)'
exits 0 run program
printed "srun -n 7 "
exits 0 run --map-by node -n 5 program
printed "--nodelist n08b,n09b,n10b,m,n08b "
exits 0 run --cpus-per-proc 4 program
printed "--cpu-bind=none" "--nodelist n08b,n09b,n10b,m "
unset "${!SLURM_@}"

exits 2 run --engine rsh --hosts a program
printed 'not "rsh"'
rm engines/mpiexec.hydra
exits 127 run --hosts a,b program
printed "apt install mpich"
