//! What is offered for the word at the cursor: commands and skills after `/`, agents and files after `@`, and paths
//! on Tab.

use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::task::JoinSet;

use super::commands::{COMMANDS, SLASHES};
use super::menu::{Item, Menu, matching};
use super::{Chat, mentions};

/// A workspace with more is searched only in part. A path that is typed in full is still attached.
const MAX_PATHS: usize = 200_000;
const MAX_OFFERED: usize = 50;
/// After this long, the files are listed again for the next `@`.
const LISTING_LIFE: Duration = Duration::from_secs(3);

pub(super) struct Completion {
    /// What an item's value replaces.
    pub(super) word: String,
    pub(super) menu: Menu,
    /// Whether the user has moved the selection.
    pub(super) is_steered: bool,
}

/// The workspace's paths. They are listed in the background, so that typing never waits for a large folder.
#[derive(Default)]
pub(super) struct Listing {
    /// Those near the top come first, and hidden ones last.
    paths: Vec<String>,
    asked_at: Option<Instant>,
    pub(super) task: JoinSet<Vec<String>>,
}

impl Chat {
    /// Opens, narrows or closes the menu, after the text has changed.
    pub(super) fn offer_completions(&mut self) {
        let before = self.editor.before_cursor();
        if let Some(name) = before.strip_prefix(SLASHES)
            && !name.contains(char::is_whitespace)
        {
            let items = self.commands_like(name);
            self.offer(&before, items);
        } else if let Some(mention) = mentions::unfinished(&before)
            && !before.starts_with('!')
        {
            if mentions::without_sign(mention).is_empty() || self.listing.asked_at.is_none() {
                self.list_paths();
            }
            let items = self.mentions_like(mentions::without_sign(mention), mention == before);
            self.offer(mention, items);
        } else {
            self.completion = None;
        }
    }

    fn offer(&mut self, word: &str, items: Vec<Item>) {
        let is_empty = items.is_empty();
        let completion = Completion { word: word.to_owned(), menu: Menu::new(items), is_steered: false };
        self.completion = if is_empty { None } else { Some(completion) };
    }

    /// Puts the selected item in the place of the word.
    pub(super) fn accept_completion(&mut self) {
        let Some(Completion { word, menu, .. }) = self.completion.take() else { return };
        let Some(item) = menu.selected() else { return };
        // What is in a folder is offered next.
        let space = if item.value.ends_with('/') { "" } else { " " };
        self.editor.replace_before_cursor(&word, &format!("{}{space}", item.value));
        self.offer_completions();
    }

    /// Completes the path before the cursor, as a shell would.
    pub(super) fn complete_path(&mut self) -> Result<()> {
        let before = self.editor.before_cursor();
        let word = before.rsplit(char::is_whitespace).next().unwrap_or_default().trim_start_matches('!');
        let (folder, start) = word.split_at(word.rfind('/').map_or(0, |slash| slash + 1));
        let entries = self.config()?.open_workspace()?.entries(folder).unwrap_or_default();

        let mut items = Vec::new();
        for entry in entries {
            let is_hidden = entry.name.starts_with('.') && start.is_empty();
            if entry.name.to_lowercase().starts_with(&start.to_lowercase()) && !is_hidden {
                let path = format!("{folder}{}{}", entry.name, if entry.is_folder { "/" } else { "" });
                items.push(Item::new(&path, "", &path));
            }
        }
        let is_only_one = items.len() == 1;
        self.offer(word, items);
        if is_only_one {
            self.accept_completion();
        }
        Ok(())
    }

    fn list_paths(&mut self) {
        let is_fresh = self.listing.asked_at.is_some_and(|asked_at| asked_at.elapsed() < LISTING_LIFE);
        if is_fresh || !self.listing.task.is_empty() {
            return;
        }
        let Ok(config) = self.config() else { return };
        self.listing.asked_at = Some(Instant::now());
        self.listing.task.spawn_blocking(move || {
            let Ok(workspace) = config.open_workspace() else { return Vec::new() };
            let mut paths = workspace.paths(MAX_PATHS).unwrap_or_default();
            paths.retain(|path| !path.contains(|letter: char| letter.is_control() || letter == '"'));
            paths.sort_by_key(|path| (path.starts_with('.'), path.trim_end_matches('/').matches('/').count()));
            paths
        });
    }

    pub(super) fn take_listing(&mut self, paths: Vec<String>) {
        self.listing.paths = paths;
        let is_steered = self.completion.as_ref().is_some_and(|completion| completion.is_steered);
        if self.picker.is_none() && !is_steered {
            self.offer_completions();
        }
    }

    /// The one of that name, then those that start with `name`, then those that hold it.
    fn commands_like(&self, name: &str) -> Vec<Item> {
        let mut items = Vec::new();
        for command in &COMMANDS {
            items.push(Item::new(command.usage(), command.summary, command.name));
        }
        for (skill, description) in self.status.skills() {
            items.push(Item::new(format!("/{skill}"), format!("skill: {description}"), format!("/{skill}")));
        }

        let name = name.to_lowercase();
        items.retain(|item| item.value[1..].to_lowercase().contains(&name));
        items.sort_by_key(|item| (item.value[1..] != name, !item.value[1..].starts_with(&name)));
        items
    }

    /// An agent can only be named at the start of a message.
    fn mentions_like(&self, query: &str, may_be_agent: bool) -> Vec<Item> {
        let mut items = Vec::new();
        if may_be_agent
            && let Some(standing) = &self.status.standing
            && standing.system.agents.len() > 1
        {
            for (name, agent) in &standing.system.agents {
                if name.to_lowercase().starts_with(&query.to_lowercase()) {
                    items.push(Item::new(
                        format!("@{name}"),
                        format!("agent  {}", agent.description),
                        format!("@{name}"),
                    ));
                }
            }
        }

        let query = query.replace('\\', "/");
        let mut paths = matching(&query, &self.listing.paths);
        paths.sort_by_key(|path| **path != query);
        for path in paths.into_iter().take(MAX_OFFERED) {
            items.push(Item::new(path, "", mentions::of_path(path)));
        }
        items
    }
}
