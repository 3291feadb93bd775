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
  if ! git var GIT_COMMITTER_IDENT >/dev/null 2>&1; then
    export GIT_AUTHOR_NAME=Longhaul GIT_AUTHOR_EMAIL=longhaul@localhost
    export GIT_COMMITTER_NAME=Longhaul GIT_COMMITTER_EMAIL=longhaul@localhost
  fi

  if [ ! -e "$folder/.git" ]; then
    mkdir -p .worktrees && echo '*' >.worktrees/.gitignore
    if git show-ref --quiet --verify "refs/heads/$branch"; then
      git worktree add --quiet --force "$folder" "$branch" || exit
    elif [ "$action" = open ]; then
      git worktree add --quiet --force -b "$branch" "$folder" || exit
    else
      fail "The worktree and its branch are gone, so there is nothing to merge."
    fi
  fi
  [ "$action" = merge ] || exit 0

  message=$4
  shift 4
  unresolved=$(inside diff --name-only -z --diff-filter=U | (cd "$folder" && xargs -0 grep -l -s -e '^<<<<<<< ' -- /dev/null))
  [ -z "$unresolved" ] || fail "These files still have conflict markers:" "$unresolved"
  inside add --all -- . "$@" || exit
  if ! inside diff --cached --quiet || inside rev-parse --quiet --verify MERGE_HEAD >/dev/null; then
    inside commit --quiet --message "$message" || exit
  fi

  # Conflicts arise in the worktree, so the user's own files never get markers.
  if ! inside merge --quiet --no-edit --ff --message "Bring $branch up to date" "$(git rev-parse HEAD)"; then
    conflicts=$(inside diff --name-only --diff-filter=U)
    [ -n "$conflicts" ] || exit 1
    fail "Your work conflicts with newer work in these files:" "$conflicts" \
      "Both versions are now in your worktree, between conflict markers. Resolve them, then call complete_task again."
  fi
  git -c core.quotepath=false merge --stat --ff-only --no-autostash --no-overwrite-ignore "$(inside rev-parse HEAD)" ||
    fail "The main folder cannot take the merge, for the reason above. Your work is committed on $branch."

  # Files that git ignores were not merged, and may be work.
  if [ -z "$(inside status --porcelain --ignored -- . "$@")" ]; then
    inside checkout --quiet --detach && git branch --quiet --delete "$branch"
    echo "The worktree is removed."
  else
    echo "$folder stays, because it holds files that git ignores."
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
