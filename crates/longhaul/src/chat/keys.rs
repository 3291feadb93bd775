//! What each key does.

use std::time::{Duration, Instant};

use anyhow::Result;
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::commands::{self, SLASHES};
use super::questions::PREFIX;
use super::{Chat, mentions};

/// A key answers an approval if no other follows within this time. So `yes`, `no, too risky` and `1. Rename it` can
/// still be typed.
const KEY_PAUSE: Duration = Duration::from_millis(350);
/// A second Ctrl+C within this time leaves the chat.
const DOUBLE_PRESS: Duration = Duration::from_secs(2);

/// The key that was pressed last.
pub(super) struct Press {
    key: KeyEvent,
    at: Instant,
    /// Whether it found the editor empty and nothing to interrupt.
    was_alone: bool,
}

impl Chat {
    pub(super) async fn handle_input(&mut self, event: Event) -> Result<()> {
        let previous = self.last_press.take();
        match event {
            Event::Key(key) => {
                let is_quiet = self.editor.is_empty() && self.picker.is_none();
                let was_alone = is_quiet && !(is_ctrl_c(key) && self.can_interrupt());
                self.last_press = Some(Press { key, at: Instant::now(), was_alone });
                if was_alone && is_ctrl_c(key) {
                    self.leave_on_second_press(previous);
                    return Ok(());
                }
                self.handle_key(key).await?;
            }
            Event::Paste(text) => self.paste(&text),
            _ => self.last_press = previous,
        }
        Ok(())
    }

    async fn handle_key(&mut self, key: KeyEvent) -> Result<()> {
        if let Some(picker) = self.picker.take() {
            return self.handle_picker_key(picker, key).await;
        }
        if self.steer_menu(key) {
            return Ok(());
        }

        const CONTROL: KeyModifiers = KeyModifiers::CONTROL;
        match (key.code, key.modifiers) {
            (KeyCode::Enter, KeyModifiers::NONE) => self.enter().await?,
            (KeyCode::Enter, _) | (KeyCode::Char('j'), CONTROL) => self.add_line(""),
            (KeyCode::Esc, _) if self.completion.is_some() => self.completion = None,
            (KeyCode::Esc, _) => self.interrupt().await?,
            (KeyCode::Char('c'), CONTROL) => {
                self.completion = None;
                self.editor.take();
                self.interrupt().await?;
            }
            (KeyCode::Char('d'), CONTROL) if self.editor.is_empty() => self.is_leaving = true,
            (KeyCode::Char('l'), CONTROL) => {
                self.terminal.clear()?;
                self.transcript.note_cleared_screen();
            }
            (KeyCode::Char('r'), CONTROL) => self.pick_from_history(),
            (KeyCode::BackTab, _) => self.choose_next_mode().await?,
            (KeyCode::Tab, _) if self.completion.is_some() => self.accept_completion(),
            (KeyCode::Tab, _) => self.complete_path()?,
            (KeyCode::Up, _) if self.editor.is_empty() && !self.outgoing.queued.is_empty() => self.take_back(),
            (KeyCode::Up, _) | (KeyCode::Char('p'), CONTROL) => self.editor.up(),
            (KeyCode::Down, _) | (KeyCode::Char('n'), CONTROL) => self.editor.down(),
            _ => {
                self.editor.edit(key);
                self.offer_completions();
            }
        }
        Ok(())
    }

    /// Moves in the menu that is on show, and returns whether `key` was for that.
    fn steer_menu(&mut self, key: KeyEvent) -> bool {
        if let Some(completion) = &mut self.completion {
            let has_moved = completion.menu.steer(key);
            completion.is_steered |= has_moved;
            return has_moved;
        }
        let Some(question) = &mut self.questions.first else { return false };
        self.editor.is_empty() && question.offers_choices_at(Instant::now()) && question.choices.steer(key)
    }

    async fn enter(&mut self) -> Result<()> {
        if self.editor.is_empty() {
            let question = self.questions.first.as_ref().filter(|question| question.offers_choices_at(Instant::now()));
            let Some(choice) = question.and_then(|question| question.choices.selected()) else { return Ok(()) };
            return self.choose(choice.value.clone()).await;
        }
        // For terminals that report neither Alt nor Shift with Enter. The space tells it from a Windows folder.
        if self.editor.before_cursor().ends_with(" \\") {
            self.add_line(" \\");
            return Ok(());
        }
        if !self.complete_before_sending() {
            return Ok(());
        }
        let line = self.editor.take();
        self.submit(line).await
    }

    /// Takes the open menu's selection unless it has been typed in full. Returns whether the line is ready to be sent.
    fn complete_before_sending(&mut self) -> bool {
        let Some(completion) = &self.completion else { return true };
        let chosen = completion.menu.selected().map(|item| item.value.clone()).unwrap_or_default();
        // `@` alone turns back to the system as a whole.
        let is_bare = mentions::without_sign(&completion.word).is_empty() && !completion.is_steered;
        let is_at_end = self.editor.before_cursor() == self.editor.text();
        if is_bare || !is_at_end || mentions::without_sign(&chosen) == mentions::without_sign(&completion.word) {
            self.completion = None;
            return true;
        }
        self.accept_completion();
        commands::find(&chosen).is_some_and(|command| !command.needs_argument())
    }

    fn add_line(&mut self, replaced: &str) {
        self.editor.replace_before_cursor(replaced, "\n");
        self.completion = None;
    }

    fn paste(&mut self, text: &str) {
        let is_message = self.picker.is_none() && !self.editor.text().starts_with([SLASHES[0], '!']);
        match mentions::dropped_file(text) {
            Some(path) if is_message => self.editor.paste(&format!("{} ", mentions::of_path(&path))),
            _ => self.editor.paste(text),
        }
        self.completion = None;
        if let Some(picker) = &mut self.picker {
            picker.filter(&self.editor.text());
        }
    }

    /// The answer that the last key stands for, if that key is all that the editor holds.
    fn answer_by_key(&self) -> Option<(&str, Instant)> {
        let press = self.last_press.as_ref().filter(|press| press.was_alone)?;
        let question = self.questions.first.as_ref().filter(|question| question.offers_choices_at(press.at))?;
        let typed = press.key.code.as_char()?.to_string();
        if self.editor.text() == typed { Some((question.answer_for(&typed)?, press.at)) } else { None }
    }

    /// Answers the approval, once no other key has followed the one for that.
    pub(super) async fn settle_key(&mut self) -> Result<()> {
        let Some((answer, pressed_at)) = self.answer_by_key() else { return Ok(()) };
        if pressed_at.elapsed() < KEY_PAUSE {
            return Ok(());
        }
        let answer = answer.to_owned();
        self.editor.set_text("");
        self.choose(answer).await
    }

    /// Whether something on the screen changes soon, although no key is pressed.
    pub(super) fn awaits_key_or_choices(&self) -> bool {
        let lately = Instant::now() - KEY_PAUSE;
        let question = self.questions.first.as_ref().filter(|question| question.is_approval());
        self.answer_by_key().is_some() || question.is_some_and(|question| !question.offers_choices_at(lately))
    }

    pub(super) async fn choose(&mut self, answer: String) -> Result<()> {
        if answer == PREFIX {
            self.editor.set_text("always ");
            return Ok(());
        }
        self.transcript.print_typed(&answer);
        self.answer(answer).await
    }

    fn leave_on_second_press(&mut self, previous: Option<Press>) {
        let is_second = |press: Press| is_ctrl_c(press.key) && press.was_alone && press.at.elapsed() < DOUBLE_PRESS;
        self.is_leaving = previous.is_some_and(is_second);
        if !self.is_leaving {
            self.transcript.print_dim("Press Ctrl+C again to leave.");
        }
    }
}

fn is_ctrl_c(key: KeyEvent) -> bool {
    key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL
}
