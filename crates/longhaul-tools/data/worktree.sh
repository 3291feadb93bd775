# Opens or merges a task's git worktree. It runs in the sandbox, from the top of the repository, in git's own shell.
# Run twice, it does what it does once.
#
#   worktree open  FOLDER BRANCH
#   worktree merge FOLDER BRANCH MESSAGE [PATHSPEC...]
worktree() {
  action=$1 folder=$2 branch=$3
  unset GIT_DIR GIT_WORK_TREE
  export LC_ALL=C
  git rev-parse --quiet --verify HEAD >/dev/null || fail "The repository has no commit yet."
  current=$(git symbolic-ref --quiet --short HEAD) || fail "The main folder is on no branch. Only the user can mend that."
  if ! git var GIT_COMMITTER_IDENT >/dev/null 2>&1; then
    export GIT_AUTHOR_NAME=Longhaul GIT_AUTHOR_EMAIL=longhaul@localhost
    export GIT_COMMITTER_NAME=Longhaul GIT_COMMITTER_EMAIL=longhaul@localhost
  fi

  if [ ! -e "$folder/.git" ]; then
    mkdir -p .worktrees && echo '*' >.worktrees/.gitignore
    # A rewind leaves rebuilt folders and other people's files in a worktree, and git needs an empty folder.
    if [ "$action" = open ] && [ -n "$(ls -A "$folder" 2>/dev/null)" ]; then
      aside=$(mktemp -d "$folder.left-XXXXXX") && mv "$folder" "$aside" || exit
    fi
    if git show-ref --quiet --verify "refs/heads/$branch"; then
      git worktree add --quiet --force "$folder" "$branch" || exit
    elif [ "$action" = open ]; then
      echo "$current" >"$folder.base"
      git worktree add --quiet --force -b "$branch" "$folder" || exit
    else
      fail "The worktree and its branch are gone, so there is nothing to merge."
    fi
  fi
  [ "$action" = merge ] || exit 0

  message=$4
  shift 4
  unresolved=$(conflicts | while IFS= read -r file; do
    if [ -e "$folder/$file.theirs" ] || grep -q -s -e '^<<<<<<< ' -- "$folder/$file"; then printf '%s\n' "$file"; fi
  done)
  [ -z "$unresolved" ] || fail "These files still have conflict markers, or a .theirs file beside them:" "$unresolved"
  inside add --all --no-warn-embedded-repo -- . "$@" || exit
  # Git would record only the id of such a folder's last commit, and none of its files.
  nested=$(inside diff --cached --raw | sed -n 's/^:000000 160000 [^	]*	//p')
  if [ -n "$nested" ] && [ -n "$(find "$folder" -mindepth 2 -name .git -type d)" ]; then
    printf '%s\n' "$nested" | while IFS= read -r file; do inside update-index --force-remove -- "$file"; done
    fail "These folders are git repositories of their own, whose files would be lost. Remove the .git in each:" "$nested"
  fi
  if ! inside diff --cached --quiet || inside rev-parse --quiet --verify MERGE_HEAD >/dev/null; then
    inside commit --quiet --message "$message" || exit
  fi
  base=$(cat "$folder.base" 2>/dev/null || echo "$current")
  [ "$base" = "$current" ] ||
    fail "The task began on $base, but the user has $current checked out now. Your work is committed on $branch."

  # Conflicts arise in the worktree, so the user's own files never get markers.
  if ! inside merge --quiet --no-edit --ff --message "Bring $branch up to date" "$(git rev-parse HEAD)"; then
    [ -n "$(conflicts)" ] || exit 1
    echo "Your work conflicts with newer work in these files:"
    conflicts | while IFS= read -r file; do describe; done
    fail "Resolve them in your worktree, then call complete_task again."
  fi
  git -c core.quotepath=false merge --stat --ff-only --no-autostash --no-overwrite-ignore "$(inside rev-parse HEAD)" ||
    fail "The main folder cannot take the merge, for the reason above. Your work is committed on $branch."

  # What git ignores was not merged, and may be work.
  left=$(inside status --porcelain --ignored --untracked-files=normal --ignore-submodules=none -- . "$@")
  if [ -z "$left$(find "$folder" -mindepth 2 -name .git)" ]; then
    inside checkout --quiet --detach && git branch --quiet --delete "$branch" && rm -f "$folder.base"
    echo "The worktree is removed."
  else
    echo "$folder stays, because it holds files that git ignores."
  fi
}

conflicts() {
  inside diff --name-only -z --diff-filter=U | tr '\0' '\n'
}

# A binary or a deleted file can have no markers, so the other side is put beside it, and a choice has to be made.
describe() {
  if grep -q -s -e '^<<<<<<< ' -- "$folder/$file"; then
    printf '%s: both versions are between conflict markers.\n' "$file"
  elif inside cat-file blob ":3:$file" >"$folder/$file.theirs" 2>/dev/null; then
    printf '%s: the newer version is %s.theirs. Put the right one in place, and delete that.\n' "$file" "$file"
  else
    printf '%s: the newer work deletes it. Keep it or delete it, and delete the empty %s.theirs.\n' "$file" "$file"
  fi
}

inside() {
  git -C "$folder" -c commit.gpgsign=false -c core.quotepath=false "$@"
}

fail() {
  printf '%s\n' "$@"
  exit 1
}

worktree
