//! Lists that take the editor over until something is picked: runs, models and the history.

use anyhow::{Result, bail};
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use longhaul_core::text;
use longhaul_engine::admin;

use super::Chat;
use super::menu::{Item, Menu, matching};
use crate::view::humanize;

const RUNS_OFFERED: u64 = 200;
const LABEL_CHARACTERS: usize = 200;
const TASK_CHARACTERS: usize = 42;

#[derive(Clone, Copy, PartialEq)]
enum Subject {
    Run,
    Model,
    History,
}

pub(super) struct Picker {
    subject: Subject,
    items: Vec<Item>,
    /// The items that match what is in the editor.
    pub(super) menu: Menu,
    /// What the editor held before.
    draft: String,
}

impl Picker {
    pub(super) fn title(&self) -> &'static str {
        match self.subject {
            Subject::Run => "Resume a run",
            Subject::Model => "Choose a model, or type any other's name",
            Subject::History => "Search what you have typed",
        }
    }

    pub(super) fn filter(&mut self, query: &str) {
        self.menu = Menu::new(matching(query, &self.items).into_iter().cloned().collect());
    }
}

impl Chat {
    /// The chat's own run comes first, and then the latest.
    pub(super) async fn pick_run(&mut self) -> Result<()> {
        let mut runs = self.runtime.runs(Some(&self.cli.workspace), RUNS_OFFERED).await?;
        if runs.is_empty() {
            bail!("This folder has no runs yet. Type a task.");
        }
        runs.sort_by_key(|run| self.run.as_ref() != Some(&run.id));

        let mut items = Vec::new();
        for run in runs {
            let detail = format!("{} · {} · {}", run.status.name(), humanize::local_time(run.updated), run.id);
            items.push(Item::new(text::brief(&run.task, TASK_CHARACTERS), detail, run.id));
        }
        self.open_picker(Subject::Run, items);
        Ok(())
    }

    /// The one in use comes first.
    pub(super) fn pick_model(&mut self) -> Result<()> {
        let in_use = self.status.standing.as_ref().map(|standing| standing.model.as_str());
        let mut models = admin::usable_models(&self.cli.config(&[])?);
        for model in admin::usable_models(&self.config()?) {
            if models.iter().all(|known| known.profile.name != model.profile.name) {
                models.push(model);
            }
        }
        models.sort_by_key(|model| in_use != Some(&model.profile.name));

        let mut items = Vec::new();
        for model in models {
            let mark = if in_use == Some(&model.profile.name) { "in use · " } else { "" };
            let detail = format!("{mark}window {}", humanize::tokens(model.profile.capacity().window));
            items.push(Item::new(humanize::model(&model.name), detail, model.name));
        }
        self.open_picker(Subject::Model, items);
        Ok(())
    }

    pub(super) fn pick_from_history(&mut self) {
        let entries = self.editor.history().iter().rev();
        let items = entries.map(|entry| Item::new(text::brief(entry, LABEL_CHARACTERS), "", entry)).collect();
        self.open_picker(Subject::History, items);
    }

    fn open_picker(&mut self, subject: Subject, items: Vec<Item>) {
        self.picker = Some(Picker { subject, menu: Menu::new(items.clone()), items, draft: self.editor.text() });
        self.completion = None;
        self.editor.set_text("");
    }

    pub(super) async fn handle_picker_key(&mut self, mut picker: Picker, key: KeyEvent) -> Result<()> {
        match (key.code, key.modifiers) {
            (KeyCode::Enter | KeyCode::Tab, _) => return self.pick(picker).await,
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), KeyModifiers::CONTROL) => {
                self.editor.set_text(&picker.draft);
                return Ok(());
            }
            (KeyCode::Char('r'), KeyModifiers::CONTROL) => {
                picker.menu.steer(KeyCode::Down.into());
            }
            _ if picker.menu.steer(key) => {}
            _ => {
                self.editor.edit(key);
                picker.filter(&self.editor.text());
            }
        }
        self.picker = Some(picker);
        Ok(())
    }

    /// With no match, what was typed is taken as a name.
    async fn pick(&mut self, picker: Picker) -> Result<()> {
        let value = picker.menu.selected().map_or_else(|| self.editor.text(), |item| item.value.clone());
        self.editor.set_text(if picker.subject == Subject::History { &value } else { &picker.draft });
        match picker.subject {
            Subject::Run => self.resume(value.trim()).await,
            Subject::Model => self.change_model(value.trim()).await,
            Subject::History => Ok(()),
        }
    }
}
