# Other names that models give to tools and arguments, from the tools of other agents. Letter case, `_` and `-` are
# ignored in all of them.

tools:
  read_file: [read, read_files, cat, view, view_file, open, open_file, get_file, read_text_file]
  write_file: [write, create, create_file, write_to_file, save_file, new_file]
  edit_file: [edit, replace, str_replace, replace_in_file, replace_text, search_replace, multi_edit, modify_file]
  list_files: [ls, list, list_dir, list_directory, list_folder, glob, find_files]
  grep: [rg, search_files, grep_search, search_text, search_in_files]
  move_file: [mv, move, rename, rename_file]
  copy_file: [cp, copy]
  delete_file: [rm, delete, remove_file]
  shell: [bash, sh, run, exec, execute, terminal, run_command, execute_command, run_shell, run_shell_command, shell_command]
  calculate: [calc, calculator]
  todo: [todos, todo_write]
  fetch_page: [fetch, web_fetch]

# These stand for a tool with some of its arguments already given.
shorthands:
  append_file: &append {tool: write_file, arguments: {append: true}}
  append: *append
  append_to_file: *append
  give_up: {tool: finish, arguments: {status: failed}}
  answer: &answer {tool: finish, arguments: {status: completed}}
  final_answer: *answer

# An argument that a tool lacks is taken for the one of its line that the tool has, if the call has left that one out.
arguments:
  - [path, paths, file, files, file_path, file_paths, filename, file_name, target_file, dir, directory, folder]
  - [content, contents, text, file_text, body, data]
  - [old, old_string, old_str, old_text, search, find]
  - [new, new_string, new_str, new_text, replace, replacement]
  - [all, replace_all]
  - [edits, changes, replacements]
  - [command, cmd, script]
  - [pattern, regex, query, text]
  - [glob, include, pattern]
  - [from, source, src, old_path, old_name, source_path, path]
  - [to, destination, dest, dst, target, new_path, new_name, destination_path]
  - [offset, start_line]
  - [limit, max_lines, num_lines]
  - [expression, expr]
  - [result, reason, text, answer, message, summary]
  - [items, todos]
  - [background, run_in_background]
  - [group, name]

# Remarks that come with a call and change nothing in it. They are dropped where the tool has no such argument.
remarks: [description, explanation, justification, thought]
