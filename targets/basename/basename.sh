#!/bin/sh
# A quick, model-written rebuild of GNU basename. It is wrong in a few ways, on purpose left in.
multiple= suffix= end='\n'
while getopts as:z option; do
    case $option in
        a) multiple=1 ;;
        s) multiple=1 suffix=$OPTARG ;;
        z) end='\0' ;;
        *) exit 1 ;;
    esac
done
shift $((OPTIND - 1))
[ $# -gt 0 ] || { echo "basename: missing operand" >&2; exit 1; }
if [ -z "$multiple" ]; then
    suffix=$2
    set -- "$1"
fi
for name; do
    name=${name%/}
    name=${name##*/}
    printf "%s$end" "${name%"$suffix"}"
done
