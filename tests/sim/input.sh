#!/usr/bin/env bash
# Files as users save them give the clean file's time; bad ones get file, line and cause.
source "$(dirname "$0")/support.sh"

# With these a message of B bytes takes 1 ms + (B + 16) / 1e6 s.
cluster=(--cluster 'hosts=4,speed=1Gf,bw=1MBps,lat=0.5ms' --cfg=network/model:CM02 --cfg=network/crosstraffic:0)
trace() { printf '%s\n' "$@" >t.txt; }
refused() { exits 1 shoal replay t.txt "${cluster[@]}" && printed "$@"; }
platform() { printf '<platform version="4.1">\n<zone id="z" routing="Full">\n%s\n</zone></platform>' "$1" >p.xml; }
refused_platform() { platform "$1" && exits 1 shoal replay t.txt --platform p.xml && printed "${@:2}"; }
hosts='<host id="a" speed="1Gf"/><host id="b" speed="1Gf"/>'

printf '\xef\xbb\xbf# title\r\n0\tINIT\r\n\r\n 1  Recv 0 0 984 \r0 send 1 0 984 # note\n1 compute 1e6' >t.txt
takes 0.003 t.txt "${cluster[@]}"
gzip <t.txt >'a b.gz' && mkdir folder && echo ../'a b.gz' >folder/list
takes 0.003 -replay folder/list "${cluster[@]}"
takes 0.003 <(cat t.txt) "${cluster[@]}"
head -c 40 'a b.gz' >t.txt && refused 'cannot read gzipped t.txt'

# More files than may be open, each longer than its buffer.
awk 'BEGIN { for (r = 0; r < 40; r++) { for (i = 1; i <= 900; i++) print r, "sleep", i >"r" r; close("r" r); print "r" r } }' >list
(ulimit -n 16 && takes '900 * 901 / 2' list "${cluster[@]}")

trace 'p0 Isend p1 1000' 'p1 irecv p0' 'p1 wait' && takes 0.002 t.txt "${cluster[@]}"
trace '0 init 1' '0 send 1 3 123' '1 init 1' '1 irecv -333 -444 123' '1 wait -333 1 -444' '1 sleep 1'
takes 1.002 t.txt "${cluster[@]}"
trace '0 sleep 0.00025' '0 send 1 0 984' '1 recv 0 0 -1' && takes 0.0023 t.txt "${cluster[@]}"
trace '0 send 1 0 984' '1 irecv 0 0 984' '1 test 0 1 0' '1 test 0 1 0' '1 sleep 1' '1 test 0 1 0' '1 wait 0 1 0'
takes 1.0006 t.txt "${cluster[@]}"

exits 0 shoal replay t.txt "${cluster[@]}" --verbose && printed '1.000300000000 1.000000000000 1 sleep 1'
exits 0 shoal replay t.txt "${cluster[@]}" --json && printed '"makespan": 1.000' '"host": "n1"' '"cluster_link_0_UP"'

# Two ranks share a host, so Shoal's barrier is one slot each and no message.
trace '0 barrier' '1 barrier'
takes 5e-7 t.txt --cluster hosts=1,cores=2,speed=1Gf,bw=1MBps,lat=1ms --collectives shoal --cfg=shoal/slot-lat:5e-7

trace '0 init' '0 jump 3' && refused 't.txt:2: unknown action "jump"'
trace '0 compute -5' && refused 't.txt:1:' '-5 is negative'
trace '0 send 1 0' '1 init' && refused 't.txt:1: send lacks its count'
trace '0 send 2 0 8' '1 init' && refused 't.txt:1: the destination of send: 2 is not from 0 to 1'
trace '0 send 1 0 9' '1 recv 0 0 8' && refused 't.txt:2: rank 1 has room for 8 bytes, but rank 0 sends it 9 at t.txt:1'
trace '0 wait 0 0 0' && refused 't.txt:1: rank 0 waits, but has no request pending'
head -c 5000000 /dev/zero | tr '\0' x >t.txt && refused 't.txt:1: the line is longer than the limit'

trace '0 recv 1 7 8' '1 send 0 8 99999'
refused 'rank 0 waits in recv at t.txt:1 for a receive from rank 1 with tag 7' 'rank 1 waits in send at t.txt:2'
trace '0 init' '1 barrier' '2 barrier' '3 barrier'
refused 'ranks 1-3 wait in barrier at t.txt:2 (rank 1), t.txt:3 (rank 2)' 'which needs rank 0' 'rank 0 has finished'
trace '0 recv 1 0 -1' '1 recv 0 0 -1' && refused 'deadlock: 2 of 2 ranks'

trace '0 send 1 0 8' '1 recv 0 0 8'
refused_platform "$hosts" 't.txt:1: no route from a to b in p.xml'
refused_platform '<link id="l" bandwidth="1KBps"/>' 'p.xml:3:' 'unknown unit "KBps"'
refused_platform "$hosts"'<route src="a" dst="c"/>' 'p.xml:3: unknown host, router or zone "c"'
refused_platform '<host id="a" speed="1Gf" speed_file="f"/>' 'p.xml:3: speed_file="f" of host'
refused_platform '<link id="l" bandwidth="1" sharing_policy="WIFI"/>' 'p.xml:3: sharing_policy="WIFI"'
refused_platform '<bypassRoute src="a" dst="b"/>' 'p.xml:3: <bypassRoute>'
refused_platform '<cluster id="c" radical="0-2000000000"/>' 'p.xml:3: there are more hosts than the limit'
refused_platform "$(printf '<zone id="z%d" routing="Full">' {1..70})" 'p.xml:3: elements are nested deeper'
platform "$hosts" && printf 'a\nc:2\n' >hostfile
exits 1 shoal replay t.txt -platform p.xml -hostfile hostfile && printed 'hostfile:2: unknown host "c"'
printf 'a slots=2 # both here\nb max-slots=1\n' | gzip >hostfile
exits 0 shoal replay t.txt -platform p.xml -hostfile hostfile
echo '<!DOCTYPE platform [<!ENTITY e SYSTEM "t.txt">]><platform version="4">&e;</platform>' >p.xml
exits 1 shoal replay t.txt -platform p.xml && printed 'p.xml:1: the external entity "t.txt" is not read'
awk 'BEGIN { printf "<!DOCTYPE platform [<!ENTITY e0 \"%0999d\">", 0
    for (i = 1; i < 30; i++) printf "<!ENTITY e%d \"&e%d;&e%d;\">", i, i - 1, i - 1
    print "]><platform version=\"4\">&e29;</platform>" }' >p.xml
exits 1 shoal replay t.txt -platform p.xml && printed 'p.xml:1:' amplification

exits 1 shoal replay t.txt "${cluster[@]}" --cfg=network/model:IB && printed 'network/model:IB'
exits 1 shoal replay t.txt "${cluster[@]}" --cfg=smpi/allreduce:mpich && printed 'smpi/allreduce:mpich'
exits 2 shoal replay t.txt "${cluster[@]}" -bandwidth 1 && printed '-bandwidth is unknown or not modelled'
