//! Which agents get a driver, and when.
//!
//! A run has as many slots as its `concurrency`. An agent that waits, for a child or for a person, has no driver and
//! takes up no slot.

use std::time::{Duration, Instant};

use longhaul_core::ids::AgentKey;

use super::shared::SharedRun;

impl SharedRun {
    /// The agents that get a driver now. The higher go first: they free what their children held, and may stop them.
    pub(super) fn ready_agents(&self) -> Vec<AgentKey> {
        if self.is_ending() || self.services.draining.is_cancelled() {
            return Vec::new();
        }

        let tree = &self.state().tree;
        let mut candidates: Vec<&AgentKey> =
            tree.agents().map(|(key, _)| key).filter(|key| self.wants_driver(key)).collect();
        candidates.sort_by_key(|key| tree.lineage(key).count());

        let mut free_slots = self.free_slots();
        let mut ready = Vec::new();
        for key in candidates {
            if self.needs_slot(key) {
                if free_slots == 0 {
                    continue;
                }
                free_slots -= 1;
            }
            ready.push(key.clone());
        }
        ready
    }

    /// Whether an agent above `key` has something to do, and no slot to do it in.
    pub(super) fn blocks_ancestor(&self, key: &AgentKey) -> bool {
        let mut ancestors = self.state().tree.lineage(key).map(|delegate| &delegate.assignment.parent);
        let is_one_ready = ancestors.any(|ancestor| self.wants_driver(ancestor) && self.needs_slot(ancestor));
        is_one_ready && self.free_slots() == 0
    }

    /// With no driver at work: how soon a worker should continue the turn. `None` if the turn is over.
    pub(super) fn delay_until_continued(&self) -> Option<Duration> {
        if self.is_ending() {
            return None;
        }
        // This worker is about to stop, so another takes over at once.
        if self.services.draining.is_cancelled() {
            return Some(Duration::ZERO);
        }
        let first_retry = self.retry_at.values().min()?;
        Some(first_retry.saturating_duration_since(Instant::now()))
    }

    fn is_ending(&self) -> bool {
        self.ending.is_some() || self.cancel.is_cancelled()
    }

    fn wants_driver(&self, key: &AgentKey) -> bool {
        if self.active.contains_key(key) || self.retry_at.contains_key(key) {
            return false;
        }
        let Some(agent) = self.state().tree.agent(key) else { return false };
        let has_work = key.is_root() || agent.is_at_work();
        let is_awake = self.waiting.get(key).is_none_or(|last_wake| agent.woken_at > *last_wake);
        has_work && is_awake
    }

    /// A topology's root asks no model, and so needs none.
    fn needs_slot(&self, key: &AgentKey) -> bool {
        !key.is_root() || self.state().setup.topology().is_none()
    }

    fn free_slots(&self) -> usize {
        let slots = self.state().setup.settings.concurrency.get() as usize;
        let taken = self.active.keys().filter(|key| self.needs_slot(key)).count();
        slots.saturating_sub(taken)
    }
}
