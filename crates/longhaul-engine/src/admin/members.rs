//! The runtimes of a server's members.

use std::sync::Arc;

use longhaul_core::settings::Layers;

use crate::config::home::{Home, Member, Membership};
use crate::services::Services;
use crate::{Error, Result, Runtime};

/// The runtime for one member of a server, made from the `admin`'s. The two share their model connections.
pub fn for_member(admin: &Runtime, member: Member) -> Result<Runtime> {
    let shared = &admin.services;
    let path = member.folder.join("home");
    let store = shared.store.for_member(member.id, &path)?;
    let membership = Membership { admin_home: shared.home.path.clone(), member };
    let home = Home { path, membership: Some(Arc::new(membership)), extensions: Arc::default(), ..shared.home.clone() };
    let services = Services {
        models: Arc::clone(&shared.models),
        draining: shared.draining.clone(),
        ..Services::new(home, store)
    };
    Ok(Runtime { services, follow_interest: admin.follow_interest })
}

/// Refuses `KEY=VALUE` flags that are malformed, or that a member may not give. Call it on all that a user sends.
pub fn check_flags(runtime: &Runtime, flags: &[String]) -> Result<()> {
    Layers::default().add_flags(flags)?;
    if runtime.services.home.membership.is_some() {
        Layers::check_flags_for_member(flags).map_err(Error::Forbidden)?;
    }
    Ok(())
}
