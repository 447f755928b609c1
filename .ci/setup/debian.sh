# The report tests open pages in Chromium and Firefox, which need a font for layout.
install_debian_packages chromium firefox-esr fonts-liberation
# Without a display, Firefox renders WebGL with Mesa.
install_debian_packages libegl1 libegl-mesa0 libgl1-mesa-dri libgles2 libpci3
# The confinement tests need the second kernel back end, `ip` to create a network namespace, and a Python interpreter
# that an unprivileged user can execute.
install_debian_packages bubblewrap iproute2 python3
# The native engine's tests compile a program against MuJoCo's headers.
install_debian_packages gcc libc6-dev
# The job-array test starts Slurm in private namespaces.
install_debian_packages slurm-wlm
# ShellCheck lints the shell scripts, and the benchmark reads peak memory from GNU time.
install_debian_packages shellcheck time
