# Folders that a tool makes again, which snapshots therefore leave out. A user's own folder can be called `target`, and
# can lie beside a `Cargo.toml`, so a folder counts only if it holds something that the tool itself puts there.
#
#   names: it has one of these names
#   holds: one of these is in it. `*` at the start stands for any beginning of a name.

# https://bford.info/cachedir/, which Cargo, pytest, mypy, ruff, uv and others follow.
- {holds: [CACHEDIR.TAG]}
- {names: [target], holds: [.rustc_info.json, maven-status, maven-archiver]}
- {names: [node_modules], holds: [.package-lock.json, .modules.yaml, .yarn-integrity, .yarn-state.yml, .bin]}
- {names: [.next], holds: [BUILD_ID, build-manifest.json]}
- {names: [.nuxt], holds: [nuxt.d.ts]}
- {names: [.svelte-kit], holds: [ambient.d.ts]}
- {names: [.parcel-cache], holds: [data.mdb]}
- {names: [__pycache__], holds: ["*.pyc"]}
- {names: [site-packages], holds: ["*.dist-info"]}
# By name too, since `python -m venv .` puts this file among a project's own.
- {names: [.venv, venv, env, .env], holds: [pyvenv.cfg]}
- {names: [.gradle], holds: [buildOutputCleanup]}
- {names: [CMakeFiles], holds: [cmake.check_cache, CMakeDirectoryInformation.cmake]}
- {names: [obj], holds: [project.assets.json]}
- {names: [.build], holds: [workspace-state.json]}
- {names: [_build], holds: [.digest-db]}
- {names: [.dart_tool], holds: [package_config.json]}
- {names: [.stack-work], holds: [stack.sqlite3]}
- {names: [dist-newstyle], holds: [cache/plan.json]}
