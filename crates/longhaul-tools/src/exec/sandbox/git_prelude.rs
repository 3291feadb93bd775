//! What runs in the sandbox before a command, so that its git leaves the covered files alone.

use std::path::{Path, PathBuf};

use super::withheld::{Reason, Withheld};

/// `git reset --hard` and `git checkout .` go by a file's times, and would fail to replace one that is covered.
const REFRESH_INDEX: &str = r#"git -C "$1" add --refresh -- "$2" >/dev/null 2>&1; shift 2; exec "$@""#;
/// Makes git ignore the patterns in `$2`, or `git add -A` would commit masked copies. Git takes only one such list, so
/// the user's own goes into it too. The list is moved into place, since other commands may be reading it.
const IGNORE: &str = r#"(
  own=$(git config --path core.excludesFile) || own=${XDG_CONFIG_HOME:-$HOME/.config}/git/ignore
  new=$(mktemp "$TMPDIR/XXXXXX") || exit
  { test -f "$own" && cat "$own"; printf '\n%s' "$2"; } >"$new" && mv -f "$new" "$TMPDIR/$1"
) 2>/dev/null && export "GIT_CONFIG_KEY_$((GIT_CONFIG_COUNT + 0))=core.excludesFile" \
  "GIT_CONFIG_VALUE_$((GIT_CONFIG_COUNT + 0))=$TMPDIR/$1" "GIT_CONFIG_COUNT=$((GIT_CONFIG_COUNT + 1))"
shift 2; exec "$@""#;

/// The words that go before a command that can write in `workspace`.
pub(super) fn words(withheld: &Withheld, workspace: &Path) -> Vec<String> {
    let mut words = Vec::new();
    let mut patterns = String::new();
    for (path, stand_in) in withheld {
        if stand_in.reason == Reason::UncommittedKeys {
            let folder = path.parent().unwrap_or(path).to_string_lossy();
            let name = format!("./{}", path.file_name().unwrap_or_default().to_string_lossy());
            words.extend(script(REFRESH_INDEX, &folder, &name));
        } else if let Some(pattern) = ignore_pattern(path, workspace) {
            patterns.push_str(&pattern);
            patterns.push('\n');
        }
    }
    if !patterns.is_empty() {
        let digest = blake3::hash(patterns.as_bytes()).to_hex();
        let name = format!(".ignored-only-in-the-sandbox-{digest}");
        words.extend(script(IGNORE, &name, &patterns));
    }
    words
}

fn script(text: &str, first: &str, second: &str) -> [String; 6] {
    // Dash would drop exported functions, and variables with a dot in their names.
    let shell = which::which("/bin/bash").unwrap_or_else(|_| PathBuf::from("/bin/sh"));
    let shell = shell.to_string_lossy();
    let words: [&str; 6] = [&shell, "-c", text, "sh", first, second];
    words.map(str::to_owned)
}

/// The pattern for just `path`, from the top of its repository, or of the one that `git init` would make.
fn ignore_pattern(path: &Path, workspace: &Path) -> Option<String> {
    let top = path.ancestors().skip(1).find(|folder| folder.join(".git").exists()).unwrap_or(workspace);
    if !path.starts_with(workspace) && !workspace.starts_with(top) {
        return None;
    }
    let mut pattern = String::from("/");
    for letter in path.strip_prefix(top).ok()?.to_string_lossy().chars() {
        match letter {
            '\n' => pattern.push('?'),
            '*' | '?' | '[' | '\\' | ' ' => pattern.extend(['\\', letter]),
            _ => pattern.push(letter),
        }
    }
    Some(pattern)
}
