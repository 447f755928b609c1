"""Runs outside the sandbox, without a plugin. Prints where this interpreter is, and what a guest must be able to read.

That is the standard library and the installed packages. It excludes a project that is installed in editable mode, and
the directory around a virtual environment.
"""

import json
import os
import site
import sys
import sysconfig

if sys.version_info < (3, 12):  # noqa: UP036
    sys.exit("Python 3.12 or later is required, but this is {}.{}".format(*sys.version_info))

module_path = [sysconfig.get_path("stdlib"), *site.getsitepackages()]
if site.ENABLE_USER_SITE:
    module_path.append(site.getusersitepackages())
paths = [
    *module_path,
    os.path.join(sys.prefix, "pyvenv.cfg"),
    # Conda and pyenv keep shared libraries in lib. Debian reaches some of the system's through /etc/alternatives.
    "/etc/alternatives" if sys.base_prefix in ("/", "/usr") else os.path.join(sys.base_prefix, "lib"),
    # Without a UTF-8 locale, a non-ASCII character in a .pth file stops Python from starting.
    "/usr/lib/locale",
]
installation = {
    "program": sys.executable,
    "version": sys.version.split()[0],
    "userBase": site.getuserbase(),
    "read": [path for path in paths if os.path.exists(path)],
    "modulePath": module_path,
}
print(json.dumps(installation))
