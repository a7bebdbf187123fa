#!/usr/bin/env bash
# Where ranks are bound, as the kernel and the host table each tell it.
source "$(dirname "$0")/common.sh"

needs taskset
mapfile -t cpus < <("$(dirname "$(command -v shoal)")/../libexec/shoal/shoal-cores" | cut -d' ' -f1 | sort -n |
    while read -r cpu; do taskset -c "$cpu" true 2>/dev/null && echo "$cpu"; done)
equal "${#cpus[@]}" "$(env -u OMP_THREAD_LIMIT nproc)"
((${#cpus[@]} >= 2)) || skip "this needs two CPUs"
a=${cpus[0]} b=${cpus[1]}
taskset -pc "$a,$b" $$ >/dev/null

# Jobs claim CPUs on /dev/null. With a copy of its own, the test does not see other users' jobs.
if [[ ${2:-} != apart ]]; then
    apart='mount -t tmpfs tmpfs . && cd "$PWD" && mknod null c 1 3 && mount --bind null /dev/null && exec "$@" apart'
    unshare --mount sh -c "$apart" - true 2>/dev/null || skip "making a mount namespace needs root"
    unshare --mount sh -c "$apart" - "$here/binding.sh" "$member"
    exit
fi
[[ $(mpiexec -n 1 "$member") == *" of 2" ]] || skip "a quota leaves less than two CPUs"

echo 'sed -n "s/^Cpus_allowed_list:\t//p" /proc/self/status' >where
both=$(sh where)
places() { mpiexec -l "$@" sh where | sort | cut -d' ' -f2 | paste -sd' '; }
entries() { mpiexec "$@" "$member" | sort | sed 's/.* cpu //' | paste -sd,; }

equal "$(places)" "$a $b"
equal "$(places -n 1)" "$a"
equal "$(places -n 6)" "$a $a $a $b $b $b"
equal "$(places -n 3)" "$both $both $both"
equal "$(places -n 2 --bind-to none)" "$both $both"
equal "$(places -n 1 -x OMP_NUM_THREADS=2)" "$both"
equal "$(taskset -c "$b" mpiexec -n 2 sh where | paste -sd' ')" "$b $b"
equal "$(places -n 3 -x OMP_PROC_BIND=true)" "$a $a $b"
equal "$(places -n 2 -x OMP_PROC_BIND=true -x OMP_NUM_THREADS=2)" "$a $b"
exits 0 mpiexec -n 2 --report-bindings true
printed "on $HOSTNAME, rank 0 is bound to CPU $a" "rank 1 is bound to CPU $b"
equal "$(entries -n 4)" "$a of 2,$a of 2,$b of 2,$b of 2"
equal "$(entries -n 3)" "-1 of 2,-1 of 2,-1 of 2"

# The faster kind of core is taken first.
if command -v hwloc-annotate >/dev/null; then
    lstopo-no-graphics --input "core:2 pu:1(indexes=$a,$b)" kinds.xml
    hwloc-annotate kinds.xml kinds.xml -- none -- cpukind "$(hwloc-calc -i kinds.xml core:0)" 0 0
    hwloc-annotate kinds.xml kinds.xml -- none -- cpukind "$(hwloc-calc -i kinds.xml core:1)" 1 0
    equal "$(HWLOC_XMLFILE=kinds.xml places -n 1)" "$b"
fi

# A second job takes the free CPU, a third finds none, and a claim goes with its job.
mpiexec -n 1 "$member" wait >first 2>&1 &
first=$!
await has_lines 1 first
equal "$(places -n 1)" "$b"
mpiexec -n 1 "$member" wait >second 2>&1 &
await has_lines 1 second
equal "$(places -n 1)" "$both"
kill $first $!
wait
equal "$(places -n 1)" "$a"

# A real quota of one CPU, where this user can make a control group that has the controller.
for group in /sys/fs/cgroup/{cpu/,}shoal-test-$$; do
    [[ -e ${group%/*}/cgroup.procs ]] && mkdir "$group" 2>/dev/null || continue
    found=$(
        if [[ -e $group/cpu.max ]]; then echo 100000 100000 >"$group/cpu.max"; else echo 100000 >"$group/cpu.cfs_quota_us"; fi 2>/dev/null &&
            echo $BASHPID >"$group/cgroup.procs" && echo "$(entries -n 2);$(places)" || echo none
    )
    rmdir "$group"
    [[ $found == none ]] || equal "$found" "-1 of 1,-1 of 1;$both"
    break
done
