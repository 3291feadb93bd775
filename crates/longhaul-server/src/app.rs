//! The state that all requests share, with a [`Tenant`] for each user.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use longhaul_core::settings::is_deployment_flag;
use longhaul_engine::admin::{self, Member};
use longhaul_engine::{Error, Result, Runtime};
use longhaul_store::{Account, Accounts, OWNER, blocking};
use tokio_util::sync::CancellationToken;

use crate::Options;
use crate::auth::passwords::Passwords;
use crate::auth::secrets::OneTimeCode;
use crate::budget::MemberBudget;
use crate::metrics::Metrics;
use crate::tenant::Tenant;
use crate::throttle::Throttles;
use crate::workspaces::Workspaces;

const MIN_TOKEN_LENGTH: usize = 16;

pub(crate) struct App {
    /// The options, with the paths of the home and the workspace resolved.
    pub(crate) options: Options,
    pub(crate) accounts: Accounts,
    pub(crate) passwords: Passwords,
    pub(crate) throttles: Throttles,
    pub(crate) metrics: Arc<Metrics>,
    /// The code in the link that gives the owner a name and a password.
    pub(crate) setup_code: OneTimeCode,
    /// The code in the link that logs the owner in.
    pub(crate) login_code: OneTimeCode,
    /// Cancelled when the server begins to stop.
    pub(crate) closing: CancellationToken,
    /// The owner's runtime.
    pub(crate) runtime: Runtime,
    /// By user id.
    tenants: tokio::sync::Mutex<BTreeMap<u64, Arc<Tenant>>>,
}

impl App {
    pub(crate) async fn open(mut options: Options) -> Result<Arc<Self>> {
        if options.owner_token.as_ref().is_some_and(|token| token.len() < MIN_TOKEN_LENGTH) {
            return Err(Error::Setup(format!("LONGHAUL_TOKEN must have at least {MIN_TOKEN_LENGTH} characters.")));
        }

        // The home must exist before its path can be resolved.
        longhaul_store::make_private_folder(&options.home)?;
        options.home = dunce::canonicalize(&options.home).unwrap_or(options.home);
        let runtime = admin::without_relayed_deltas(Runtime::open_with(&options.home, &options.flags)?);
        let accounts = runtime.store().accounts()?;

        options.flags.retain(|flag| !is_deployment_flag(flag));
        let config = runtime.config(&options.workspace, &options.flags)?;
        if options.flags.iter().any(|flag| config.may_hold_key(flag)) {
            return Err(Error::Setup(
                "A key in a flag is not stored, so runs could not be resumed. Put it in a settings file or a variable."
                    .to_owned(),
            ));
        }
        options.workspace = config.open_workspace()?.root().to_owned();

        let setup_code = OneTimeCode::default();
        if options.reset_owner || accounts.get(OWNER).await?.is_some_and(|owner| owner.password.is_none()) {
            setup_code.issue();
        }

        Ok(Arc::new(Self {
            options,
            accounts,
            passwords: Passwords::default(),
            throttles: Throttles::default(),
            metrics: Arc::default(),
            setup_code,
            login_code: OneTimeCode::default(),
            closing: CancellationToken::new(),
            runtime,
            tenants: tokio::sync::Mutex::default(),
        }))
    }

    fn member_folder(&self, member: u64) -> PathBuf {
        self.options.home.join("users").join(member.to_string())
    }

    /// The tenant of `account`, which is opened on first use.
    pub(crate) async fn tenant(&self, account: &Account) -> Result<Arc<Tenant>> {
        let mut tenants = self.tenants.lock().await;
        if let Some(tenant) = tenants.get(&account.id) {
            return Ok(Arc::clone(tenant));
        }

        // A request may have been under way while its user was deleted.
        let Some(account) = self.accounts.get(account.id).await? else {
            return Err(Error::Input("That user is gone.".to_owned()));
        };
        let budget = Arc::new(MemberBudget::load(&self.accounts, &account).await?);
        let tenant = Arc::new(self.new_tenant(account.id, budget)?);
        tenants.insert(account.id, Arc::clone(&tenant));
        Ok(tenant)
    }

    fn new_tenant(&self, user: u64, budget: Arc<MemberBudget>) -> Result<Tenant> {
        let Options { home, workspace, flags, .. } = self.options.clone();
        if user == OWNER {
            let workspaces = Workspaces::Anywhere { default: workspace, home };
            return Ok(Tenant::new(self, user, self.runtime.clone(), workspaces, flags, budget));
        }

        let folder = self.member_folder(user);
        let workspaces = Workspaces::within(folder.join("workspaces"))?;
        let member = Member {
            id: user,
            folder,
            admin_workspace: workspace,
            admin_flags: flags,
            member_policy: Arc::clone(&budget) as _,
        };
        let runtime = admin::for_member(&self.runtime, member)?;
        Ok(Tenant::new(self, user, runtime, workspaces, Vec::new(), budget))
    }

    /// The tenants that have been opened so far.
    pub(crate) async fn loaded_tenants(&self) -> Vec<Arc<Tenant>> {
        self.tenants.lock().await.values().cloned().collect()
    }

    pub(crate) async fn forget_tenant(&self, user: u64) {
        self.tenants.lock().await.remove(&user);
    }

    /// Ends a member's runs, and removes the account with all that it has stored.
    pub(crate) async fn remove_member(&self, account: &Account) -> Result<()> {
        // A home that cannot be opened has no runs going, and can still be removed.
        if let Ok(tenant) = self.tenant(account).await {
            tenant.cancel_all().await?;
            tenant.runtime.halt().await;
            tenant.runtime.close().await;
        }

        self.accounts.remove(account.id).await?;
        self.forget_tenant(account.id).await;
        self.runtime.store().remove_member(account.id).await?;

        let folder = self.member_folder(account.id);
        let removed = blocking(move || if folder.exists() { std::fs::remove_dir_all(folder) } else { Ok(()) }).await;
        removed.map_err(|error| Error::Setup(format!("The user is gone, but not all of their files: {error}")))
    }

    /// Stops every user's runs, and then the local models, browsers and MCP servers that those use. In the other order,
    /// a run would record those as having failed.
    pub(crate) async fn close(&self) {
        let tenants = self.loaded_tenants().await;
        for tenant in &tenants {
            tenant.runtime.halt().await;
        }
        for tenant in &tenants {
            tenant.budget.flush().await;
            tenant.runtime.close().await;
        }
    }
}
