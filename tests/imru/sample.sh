#!/bin/bash
# A checkpoint in format 1, as the first release wrote it, opens in every later one. Never write it anew.
source "$(dirname "$0")/common.sh"

job 0 2 "resume=$here/format1.checkpoint"
printed "0: right from round 5" "result 7 ddcd5b9531d6e76b"
