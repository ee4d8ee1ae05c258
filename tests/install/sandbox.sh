# Runs a program as pressure-vessel, Steam's container, does: with the system's files, the home
# folder and no VK_LAYER_PATH, and its own data folder first. Unlike Steam it hides /tmp too.
# Usage: sandbox.sh home-only|with-requests PROGRAM ARG...
shared=()
if [ "$1" = with-requests ]; then
    IFS=: read -ra readable <<<"$PRESSURE_VESSEL_FILESYSTEMS_RO"
    IFS=: read -ra writable <<<"$PRESSURE_VESSEL_FILESYSTEMS_RW"
    for path in "${readable[@]}"; do shared+=(--ro-bind "$path" "$path"); done
    for path in "${writable[@]}"; do shared+=(--bind "$path" "$path"); done
fi
shift
exec bwrap --ro-bind /usr /usr --ro-bind /etc /etc --proc /proc --dev /dev --tmpfs /tmp \
    --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 \
    --bind "$HOME" "$HOME" "${shared[@]}" \
    --unsetenv VK_LAYER_PATH --setenv XDG_DATA_DIRS "/overrides/share:$XDG_DATA_DIRS" "$@"
