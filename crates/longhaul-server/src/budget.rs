//! What the admin allows a member, and how much of that is spent.

use jiff::Timestamp;
use longhaul_core::usage::Usage;
use longhaul_engine::Result;
use longhaul_engine::admin::MemberPolicy;
use longhaul_store::{Account, Accounts, Spent};
use parking_lot::{Mutex, MutexGuard};
use tokio_util::task::TaskTracker;

use crate::log;

/// A member's account and spending. They are cached here, because a run checks them before every model request.
pub(crate) struct MemberBudget {
    accounts: Accounts,
    account: Mutex<Account>,
    spending: Mutex<MonthlySpending>,
    /// The charges that are still being stored.
    writes: TaskTracker,
}

struct MonthlySpending {
    month: String,
    spent: Spent,
}

fn this_month() -> String {
    Timestamp::now().strftime("%Y-%m").to_string()
}

impl MemberBudget {
    pub(crate) async fn load(accounts: &Accounts, account: &Account) -> Result<Self> {
        let month = this_month();
        let spent = accounts.spent(account.id).await?;
        Ok(Self {
            accounts: accounts.clone(),
            account: Mutex::new(account.clone()),
            spending: Mutex::new(MonthlySpending { month, spent }),
            writes: TaskTracker::new(),
        })
    }

    pub(crate) fn set_account(&self, account: Account) {
        *self.account.lock() = account;
    }

    /// Adds what other processes have charged. The total never goes down, because this process's own last charges may
    /// not be stored yet.
    pub(crate) async fn refresh(&self, account: Account) -> Result<()> {
        let month = this_month();
        let stored = self.accounts.spent(account.id).await?;
        self.set_account(account);

        // If the month has turned meanwhile, what was read may be the last one's.
        let mut spending = self.current_spending();
        if spending.month == month {
            spending.spent.cost = spending.spent.cost.max(stored.cost);
            spending.spent.tokens = spending.spent.tokens.max(stored.tokens);
        }
        Ok(())
    }

    pub(crate) fn is_enabled(&self) -> bool {
        !self.account.lock().disabled
    }

    /// This month's, which starts at nothing when the month turns.
    fn current_spending(&self) -> MutexGuard<'_, MonthlySpending> {
        let mut spending = self.spending.lock();
        let month = this_month();
        if spending.month != month {
            *spending = MonthlySpending { month, spent: Spent::default() };
        }
        spending
    }

    fn add(&self, more: Spent) {
        let mut spending = self.current_spending();
        spending.spent.cost += more.cost;
        spending.spent.tokens = spending.spent.tokens.saturating_add(more.tokens);
    }

    /// Waits until all charges are stored.
    pub(crate) async fn flush(&self) {
        self.writes.close();
        self.writes.wait().await;
    }
}

fn used_up(limit: &str) -> String {
    format!("Your budget of {limit} for this month is used up. The server's admin can raise it.")
}

impl MemberPolicy for MemberBudget {
    fn shares_keys(&self) -> bool {
        self.account.lock().server_keys
    }

    fn refusal(&self, is_priced: bool) -> Option<String> {
        let spent = self.current_spending().spent;
        let allowance = self.account.lock().allowance;
        if !self.is_enabled() {
            return Some("Your account is disabled.".to_owned());
        }
        if let Some(tokens) = allowance.tokens
            && spent.tokens >= tokens
        {
            return Some(used_up(&format!("{tokens} tokens")));
        }
        if let Some(cost) = allowance.cost
            && spent.cost >= cost
        {
            return Some(used_up(&format!("${cost}")));
        }
        if allowance.cost.is_some() && allowance.tokens.is_none() && !is_priced {
            return Some(
                "Your budget is in dollars, and this model's price is unknown. Choose another model, or ask the \
                 server's admin for a price or a budget in tokens."
                    .to_owned(),
            );
        }
        None
    }

    fn charge(&self, usage: Usage) {
        let more = Spent { cost: usage.cost.unwrap_or_default(), tokens: usage.tokens() };
        self.add(more);

        let accounts = self.accounts.clone();
        let user = self.account.lock().id;
        self.writes.spawn(async move {
            if let Err(error) = accounts.charge(user, more).await {
                log(&error.to_string());
            }
        });
    }
}
