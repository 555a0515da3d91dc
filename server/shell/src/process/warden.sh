# shellcheck shell=sh disable=SC2086,SC2009
# Takes orders until its input ends, then kills the groups and all that bears the mark $1.
trap '' HUP INT TERM
while IFS= read -r order; do
  case $order in
    groups=*) groups=${order#*=} ;;
    folder=*) folder=${order#*=} ;;
  esac
done
[ -z "$groups" ] || kill -KILL $groups
# Again, because a process may have forked meanwhile.
for _ in 1 2 3 4 5; do
  if [ -r /proc/self/environ ]; then
    marked=$(grep -lsF "$1" /proc/[0-9]*/environ | cut -d/ -f3)
  else
    marked=$(ps -Eww -xo pid,command | grep -F "$1" | grep -v 'workdsh-warden\|grep -F' | awk '{print $1}')
  fi
  [ -n "$marked" ] || break
  kill -KILL $marked
done
[ -z "$folder" ] || rm -rf "$folder"
