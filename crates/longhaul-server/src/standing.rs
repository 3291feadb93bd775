//! What the admin allows a user, and how much of that is spent.

use jiff::Timestamp;
use longhaul_core::usage::Usage;
use longhaul_engine::{Result, Terms};
use longhaul_store::{Account, Accounts, Spent};
use parking_lot::Mutex;
use tokio_util::task::TaskTracker;

use crate::app::log;

pub(crate) struct Standing {
    accounts: Accounts,
    account: Mutex<Account>,
    /// With its month. A run asks before every request, so this is kept at hand.
    spent: Mutex<(String, Spent)>,
    writes: TaskTracker,
}

fn this_month() -> String {
    Timestamp::now().strftime("%Y-%m").to_string()
}

impl Standing {
    pub(crate) async fn load(accounts: &Accounts, account: &Account) -> Result<Self> {
        let spent = Mutex::new((this_month(), accounts.spent(account.id).await?));
        Ok(Self { accounts: accounts.clone(), account: Mutex::new(account.clone()), spent, writes: TaskTracker::new() })
    }

    pub(crate) fn update(&self, account: Account) {
        *self.account.lock() = account;
    }

    /// Takes in what other processes have charged. This one's own last charges may not be stored yet.
    pub(crate) async fn refresh(&self, account: Account) -> Result<()> {
        let (stored, known) = (self.accounts.spent(account.id).await?, self.add(Spent::default()));
        self.add(Spent {
            cost: (stored.cost - known.cost).max(0.0),
            tokens: stored.tokens.saturating_sub(known.tokens),
        });
        self.update(account);
        Ok(())
    }

    pub(crate) fn is_active(&self) -> bool {
        !self.account.lock().disabled
    }

    fn add(&self, more: Spent) -> Spent {
        let (mut kept, month) = (self.spent.lock(), this_month());
        let Spent { cost, tokens } = if kept.0 == month { kept.1 } else { Spent::default() };
        *kept = (month, Spent { cost: cost + more.cost, tokens: tokens.saturating_add(more.tokens) });
        kept.1
    }

    /// Waits until all that was charged is stored.
    pub(crate) async fn settle(&self) {
        self.writes.close();
        self.writes.wait().await;
    }
}

impl Terms for Standing {
    fn shares_keys(&self) -> bool {
        self.account.lock().server_keys
    }

    fn refusal(&self, is_priced: bool) -> Option<String> {
        let (spent, most) = (self.add(Spent::default()), self.account.lock().allowance);
        let used_up = |limit: String| {
            format!("Your budget of {limit} for this month is used up. The server's admin can raise it.")
        };
        match (most.cost, most.tokens) {
            _ if !self.is_active() => Some("Your account is disabled.".to_owned()),
            (_, Some(tokens)) if spent.tokens >= tokens => Some(used_up(format!("{tokens} tokens"))),
            (Some(cost), _) if spent.cost >= cost => Some(used_up(format!("${cost}"))),
            (Some(_), None) if !is_priced => Some(
                "Your budget is in dollars, and this model's price is unknown. Choose another model, or ask the \
                 server's admin for a price or a budget in tokens."
                    .to_owned(),
            ),
            _ => None,
        }
    }

    fn charge(&self, usage: Usage) {
        let more = Spent { cost: usage.cost.unwrap_or_default(), tokens: usage.tokens() };
        self.add(more);
        let (accounts, user) = (self.accounts.clone(), self.account.lock().id);
        self.writes.spawn(async move { accounts.charge(user, more).await.map_err(|error| log(&error.to_string())) });
    }
}
