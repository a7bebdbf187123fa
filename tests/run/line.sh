#!/usr/bin/env bash
# Launch lines, as scripts for other MPIs write them.
source "$(dirname "$0")/common.sh"

for launcher in "shoal run" mpiexec mpirun; do
    # shellcheck disable=SC2086 # two words
    equal "$(sorted $launcher -n 2 sh -c 'echo $PMI_RANK/$PMI_SIZE/$MPI_LOCALRANKID')" 0/2/0,1/2/1
done
for count in "-np 3" "--np 3" "--n=3" "-ppn 3" "-N 3" "--map-by ppr:3:node" "-H localhost:3" "-hosts localhost,localhost:2" \
    "-c 3 --report-bindings --display map --bind-to hwthreads" "-launcher fork -membind local -print-all-exitcodes -n 3" \
    "--host $HOSTNAME -n 3" "--oversubscribe --allow-run-as-root --mca btl self,sm -map-by core -bind-to none -n 3"; do
    # shellcheck disable=SC2086 # several words
    equal "$(sorted mpiexec $count echo x)" x,x,x
done

# Variables, folders and arguments, for several programs.
mkdir first second
show='echo $PMI_RANK $A $B $C $D ${PWD##*/} "$@"'
equal "$(A=old D=kept sorted mpiexec -x A=1 -x D -genv B 2=2 -env C 3 -wdir first -n 1 sh -c "$show" - -n 5 \
    : -env C=4 -n 2 sh -c "$show" : --wdir second sh -c "$show")" \
    "0 1 2=2 3 kept first -n 5,1 1 2=2 4 kept first,2 1 2=2 4 kept first,3 1 2=2 kept second"
equal "$(A=old mpiexec -n 1 -x A=new env | grep '^A=')" A=new
equal "$(mpiexec -n 1 -- echo a : b)" "a : b"
exits 0 mpiexec -n 1 "$member" : -n 2 "$member"
printed "rank 0 of 3 program 0" "rank 1 of 3 program 1" "rank 2 of 3 program 1"

# A program in the current folder needs no ./, a program started alone is a job, and jobs nest.
printf '#!/bin/sh\necho found\n' >local-program
exits 126 mpiexec -n 2 ./local-program
equal "$output" "shoal: cannot run ./local-program: Permission denied"
chmod +x local-program
equal "$(mpiexec -n 1 local-program)" found
equal "$(mpiexec -n 1 -wdir first ./local-program)" found
echo 'echo plain "$@"' >first/plain && printf '#!/no/such/shell\n' >broken && chmod +x first/plain broken
equal "$(mpiexec -n 1 -wdir first ./plain a)" "plain a"
equal "$(mpiexec -n 1 -x "PATH=$PWD/first" plain)" plain
exits 127 mpiexec -n 2 ./broken
equal "$output" "shoal: cannot run ./broken: No such file or directory"
exits 126 mpiexec ./first
exits 0 "$member"
printed "rank 0 of 1"
equal "$(mpiexec -n 2 mpiexec -n 3 "$member" | grep -c ' of 3 program')" 6

# A rank finds its job even where a program in between has closed what it inherited.
exits 0 mpiexec -n 2 bash -c 'eval "exec ${SHOAL_JOB%%,*}>&-"; exec "$0"' "$member"
printed "rank 1 of 2"

refused() {
    local words=$1
    shift
    exits 2 mpiexec "$@"
    printed "shoal: " "$words"
}
refused "unknown option --frobnicate" --frobnicate true
refused "unknown option --time" --time 5 true
refused '-n needs a whole number from 1 to 1048576, not "0"' -n 0 true
refused 'not "2x"' -n 2x true
refused "1048576 ranks at most" -n 1048576 true : true
refused "-genv must be followed by NAME VALUE" -genv A
refused "no program" -n 2
refused "no program" true :
refused "takes no value" --tag-output=no true
refused 'not "sideways"' --bind-to sideways true
refused 'not "nan"' --timeout nan true
refused 'not "openmpi"' --abi openmpi true
exits 127 mpiexec -n 3 no-such-program
equal "$output" "shoal: cannot run no-such-program: No such file or directory"
exits 1 mpiexec -wdir nowhere true
printed "cannot run in nowhere"

exits 0 shoal --help
printed "run " "bench " Example
exits 0 mpiexec --help
printed "--hostfile FILE" Example
exits 0 mpirun --version
printed "Shoal "
exits 2 shoal rnu
printed 'no command "rnu"'
