#!/usr/bin/env bash
# The rarer parts of SimGrid's platform files. Each makespan that is a long number is SimGrid 3.32's.
source "$(dirname "$0")/support.sh"

declaration="<?xml version='1.0'?>"
platform() {
    printf '%s\n' "$declaration" '<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">' \
        '<platform version="4.1">' "$@" '</platform>' >platform.xml
}
hosts() { printf '%s\n' "$@" >hostfile; }
refused() { exits 1 shoal replay "${replay[@]}" && printed "$@"; }
echo trace.txt >trace.list
printf '%s\n' {0,1,2}' init' '0 compute 2e9' '1 compute 1e9' '2 compute 5e8' '0 send 2 0 90000000' '1 send 2 0 200000000' \
    '2 irecv 0 0 90000000' '2 irecv 1 0 200000000' '2 waitall' '2 send 0 0 500' '0 recv 2 0 500' '0 compute 3e9' \
    {0,1,2}' finalize' >trace.txt
replay=(-np 3 -platform platform.xml -hostfile hostfile -replay trace.list --cfg=network/optim:Full)

hosts a1x a3x b7
platform '<zone id="z" routing="Cluster">' \
    '<cabinet id="a" prefix="a" suffix="x" radical="1-3" speed="1Gf" bw="100MBps" lat="50us"/>' \
    '<cabinet id="b" prefix="b" suffix="" radical="5,7" speed="2Gf" bw="150MBps" lat="10us"/>' \
    '<backbone id="spine" bandwidth="120MBps" latency="1us"/></zone>'
takes 6.844490200110568 "${replay[@]}"

hosts a b c
platform '<zone id="z" routing="Vivaldi">' \
    '<peer id="a" coordinates="0 0 0.5" speed="1Gf" bw_in="10MBps" bw_out="90MBps"/>' \
    '<peer id="b" coordinates="-3 1.5 0" speed="1Gf" bw_in="20MBps" bw_out="70MBps"/>' \
    '<peer id="c" coordinates="3 4 -1" speed="1Gf" bw_in="120MBps" bw_out="5MBps"/></zone>'
takes 7.739054902418688 "${replay[@]}"
platform '<zone id="z" routing="Vivaldi"><host id="a" coordinates="0 0 1" speed="1Gf"/>' \
    '<host id="b" coordinates="10 0 0" speed="1Gf"/><host id="c" coordinates="30 40 2" speed="1Gf"/></zone>'
takes 5.720641530000000 "${replay[@]}"
sed -i 's/30 40 2/30,40,2/' platform.xml && refused 'platform.xml:5: coordinates="30,40,2"'

# line [ATTRIBUTES OF a [OF ab [OF bc [MORE]]]]: a, b and c in a row.
line() {
    platform "${config:-}" "<zone id='z' routing='Floyd'><host id='a' ${1:-speed='1Gf'}/>" \
        '<host id="b" speed="1Gf"/><host id="c" speed="1Gf"/><link id="fast" bandwidth="1GBps" latency="1us"/>' \
        "<link id='ab' bandwidth='100MBps' latency='1ms' ${2:-}/><link id='bc' bandwidth='80MBps' latency='2ms' ${3:-}/>" \
        '<route src="a" dst="b"><link_ctn id="ab"/></route><route src="b" dst="c"><link_ctn id="bc"/></route>' \
        "${4:-}</zone>"
}
line
takes 8.075382722693835 "${replay[@]}"
plain=${BASH_REMATCH[1]}
line '' '' '' '<bypassRoute src="a" dst="c"><link_ctn id="fast"/></bypassRoute>'
takes 6.879455994918013 "${replay[@]}"

# The bypass is between zones two levels down, and leads one way.
cluster() { echo "<cluster id='$1' prefix='$1' suffix='' radical='0-1' speed='1Gf' bw='200MBps' lat='5us' router_id='to_$1'/>"; }
platform "<zone id='z' routing='Full'><zone id='left' routing='Full'>$(cluster a)</zone>" \
    "<zone id='right' routing='Full'>$(cluster b)</zone>" \
    '<link id="slow" bandwidth="10MBps" latency="9ms"/><link id="fast" bandwidth="150MBps" latency="1ms"/>' \
    '<zoneRoute src="left" dst="right" gw_src="to_a" gw_dst="to_b"><link_ctn id="slow"/></zoneRoute>' \
    '<bypassZoneRoute src="a" dst="b" gw_src="to_a" gw_dst="to_b"><link_ctn id="fast"/></bypassZoneRoute></zone>'
hosts a0 a1 b1
takes 6.084733322969068 "${replay[@]}"
sed -i '/bypass/s/gw_src="to_a"/gw_src="to_b"/' platform.xml && refused 'no route from'

hosts a b c
printf '%s\n' '% a load that comes and goes' '0.3 0.5' '0.7 0.1' '0.8 1.5' 'LOOPAFTER 0.25' >speed.txt
printf '%s\n' '1.5 40e6' '2.5 120e6' '3 20e6' 'PERIODICITY 3.5' >bandwidth.txt
printf '%s\n' '0 0.004' '2.6 0.05' >latency.txt
line 'speed="1Gf" speed_file="speed.txt"'
takes 8.155382722693837 "${replay[@]}"
hosts a a c
takes 9.320359656027170 "${replay[@]}"
hosts a b c
line '' '' 'bandwidth_file="bandwidth.txt"'
takes 11.644905215387672 "${replay[@]}"
varying=${BASH_REMATCH[1]}
line '' '' '' '<trace id="u" periodicity="-1" file="bandwidth.txt"/><trace_connect kind="BANDWIDTH" trace="u" element="bc"/>'
takes "$varying" "${replay[@]}"
line '' '' 'bandwidth_file="bandwidth.txt" sharing_policy="FATPIPE"'
hosts b b c
takes 12.342457315326612 "${replay[@]}"
hosts a b c
line '' '' 'latency_file="latency.txt"'
takes 8.549877363568687 "${replay[@]}"
line '' '' '' $'<trace id="t" periodicity="1.0">\n 0.0 1\n 0.5 0.25\n</trace><trace_connect kind="SPEED" trace="t" element="a"/>'
takes 9.801530890775339 "${replay[@]}"

# Nothing is computed at a speed of zero, by a rank alone or by two that share the core.
printf '%s\n' '0.5 0' '1 1' 'PERIODICITY 1' >speed.txt
line 'speed="1Gf" speed_file="speed.txt"'
printf '%s\n' '0 compute 2.2e9' >busy.txt && takes 4.2 busy.txt -platform platform.xml
printf '%s\n' {0,1}' compute 1.1e9' >busy.txt && takes 4.2 busy.txt -platform platform.xml -hostfile <(echo a)

# A profile that goes on for ever hides no deadlock.
echo '0 recv 1 0 8' >stuck.txt
exits 1 shoal replay stuck.txt -np 2 -platform platform.xml && printed deadlock

line 'speed="1Gf" speed_file="bad.txt"'
printf '1 1\n0.5 1\n' >bad.txt && refused 'bad.txt:2: the time 0.5 is before'
printf '1;0,5\n' >bad.txt && refused 'bad.txt:1: write a time and a value'
printf '1 0\n' >bad.txt && refused 'the speed of a falls to zero for good'

# A failure matters only if the replay meets it.
printf '1000 0\n' >late.txt
printf '2.5 0\n2.6 1\n' >early.txt
line 'speed="1Gf" state_file="late.txt"' 'state_file="late.txt"' && takes "$plain" "${replay[@]}"
line 'speed="1Gf" state_file="early.txt"' && refused 'the host a goes down at 2.5 s, before rank 0 ends'
line '' 'state_file="early.txt"' && refused 'the link ab is down at 2.5 s'
line '' 'sharing_policy="WIFI"' && refused 'crosses the link ab, and Wi-Fi is not modelled'

line 'speed="2Gf, 1Gf, 0f" pstate="1"' && takes "$plain" "${replay[@]}"
line 'speed="2Gf, 1Gf, 0f" pstate="2"' && refused '0f is not greater than zero'
config='<config><prop id="tracing" value="yes"/><prop id="tracing/uncategorized" value="yes"/></config>' line
takes "$plain" "${replay[@]}"

# An entity is what the file defines it to be, or an error, also inside another.
line '' '' '' && sed -i "s/latency='1ms'/latency='1\&unit;'/" platform.xml && refused 'platform.xml:7: bad XML: undefined entity'
sed -i 's/dtd">/dtd" [<!ENTITY unit "\&milli;s">]>/' platform.xml && refused 'platform.xml:7: bad XML: undefined entity'
sed -i 's/]>/<!ENTITY milli "m">]>/' platform.xml && takes "$plain" "${replay[@]}"

declaration=$'\n\n'$declaration line && takes "$plain" "${replay[@]}"
declaration=$'\n\n'$declaration line 'speed="fast"' && refused 'platform.xml:7: speed of host'
declaration="<?xml version='1.0' encoding='ASCII'?>" line && takes "$plain" "${replay[@]}"
echo '<!-- é -->' >>platform.xml && refused 'platform.xml:11: this is not ASCII'
declaration="<?xml version='1.0' encoding='runes'?>" line && refused 'unknown encoding "runes"'
hosts a b €é
for encoding in utf8 windows-1252 ISO-8859-15 UTF-16 UTF-16BE; do
    declaration="<?xml version='1.0' encoding='$encoding'?>" line
    sed 's/"c"/"€é"/g' platform.xml | iconv -f UTF-8 -t $encoding >converted.xml && mv converted.xml platform.xml
    takes "$plain" "${replay[@]}"
done
