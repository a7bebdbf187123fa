#!/usr/bin/env bash
# What the stored and the random cases leave out. Each makespan is SimGrid 3.32's.
source "$(dirname "$0")/support.sh"

platform() {
    printf '%s\n' "<?xml version='1.0'?>" '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">' \
        '<platform version="4.1">' "$@" '</platform>' >platform.xml
}
hosts=$(printf '<host id="%s" speed="1Gf"/>' a b c)
links='<link id="ab" bandwidth="100MBps" latency="10us"/><link id="bc" bandwidth="50MBps" latency="20us"/>'
routes='<route src="a" dst="b"><link_ctn id="ab"/></route><route src="b" dst="c"><link_ctn id="bc"/></route>'
printf '%s\n' a b c >hostfile
echo trace.txt >trace.list
printf '%s\n' {0,1,2}' init' '0 send 2 0 1000000' '1 send 2 0 300000' '2 irecv 0 0 1000000' '2 irecv 1 0 300000' \
    '2 waitall' '2 send 0 0 500' '0 recv 2 0 500' {0,1,2}' finalize' >trace.txt
replay=(-np 3 -platform platform.xml -hostfile hostfile -replay trace.list --cfg=network/optim:Full)

for routing in Dijkstra DijkstraCache; do
    platform "<zone id='z' routing='$routing'>$hosts$links$routes</zone>"
    takes 0.029345364173367 "${replay[@]}"
done

# Here smpirun was given the model on its command line too, where it otherwise puts one of its own.
platform '<config><prop id="network/model" value="CM02"/></config>' "<zone id='z' routing='Floyd'>$hosts$links$routes</zone>"
takes 0.027361508 "${replay[@]}"
takes 0.028806693814433 "${replay[@]}" --cfg=network/model:LV08

cables=$(for host in a b c; do
    echo "<link id='$host' bandwidth='100MBps' latency='5us' sharing_policy='SPLITDUPLEX'/>"
    echo "<host_link id='$host' up='${host}_UP' down='${host}_DOWN'/>"
done)
platform "<zone id='z' routing='Cluster'>$hosts$cables<backbone id='spine' bandwidth='80MBps' latency='1us'/></zone>"
takes 0.018308248280854 "${replay[@]}"

# A deployment that gives each process a trace of its own means the same as one trace for all.
legacy=$here/cases/o24_legacy_async
for process in p0 p1 p2; do grep "^$process " "$legacy/trace.txt" >$process.txt; done
sed -E 's|function="(p.)"/>|function="\1"><argument value="\1.txt"/></process>|' "$legacy/deployment.xml" >deployment.xml
takes 0.021126585567 -platform "$legacy/platform.xml" --deployment deployment.xml
