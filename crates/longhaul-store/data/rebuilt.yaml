# Folders that a tool makes again, which snapshots therefore leave out. A user's own folder can be called `target`, so
# a folder counts only if all that one line asks of it holds:
#
#   names:  it has one of these names
#   holds:  it has a file of this name in it
#   beside: it lies next to a file with one of these names

# https://bford.info/cachedir/, which Cargo, pytest, mypy, ruff, uv and others follow.
- {holds: CACHEDIR.TAG}
- {names: [target], beside: [Cargo.toml, pom.xml, build.sbt]}
- {names: [node_modules]}
- {names: [.next, .nuxt, .svelte-kit, .turbo, .parcel-cache, .angular], beside: [package.json]}
- {names: [__pycache__, site-packages, .pytest_cache, .mypy_cache, .ruff_cache, .tox, .nox]}
# By name too, since `python -m venv .` puts this file among a project's own.
- {names: [.venv, venv, env, .env], holds: pyvenv.cfg}
- {names: [build, .gradle], beside: [build.gradle, build.gradle.kts, settings.gradle, settings.gradle.kts]}
- {names: [CMakeFiles], beside: [CMakeCache.txt, cmake_install.cmake]}
- {names: [obj], holds: project.assets.json}
- {names: [.build], beside: [Package.swift]}
- {names: [_build], beside: [mix.exs, dune-project, rebar.config]}
- {names: [.dart_tool], beside: [pubspec.yaml]}
- {names: [.stack-work, dist-newstyle, .zig-cache]}
