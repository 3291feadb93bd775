//! Finding the price of a model that a user has named.

use longhaul_core::text;
use longhaul_core::views::Bill;

use super::keyless::assume_keys;
use crate::config::Config;
use crate::{Error, Result};

/// An empty bill for each of the models with these `names`, at the prices that `config` knows. No key is needed.
pub fn empty_bills(mut config: Config, names: &[String]) -> Result<Vec<Bill>> {
    let in_use = config.acting_model().map(|model| model.name).unwrap_or_default();
    assume_keys(&mut config, &in_use);

    let known = known_prices(&config);
    let mut bills = Vec::new();
    for name in names {
        match find_price(&config, &known, name) {
            Some(bill) => bills.push(bill),
            None => return Err(no_price(&known, name)),
        }
    }
    Ok(bills)
}

fn find_price(config: &Config, known: &[(String, Bill)], name: &str) -> Option<Bill> {
    if let Some(bill) = bill_of(config, name) {
        return Some(bill);
    }
    // The name may lead to a gateway, or to a region that bills in another currency. The list price is meant then.
    let (_, bill) = known.iter().find(|(known_name, _)| known_name == name)?;
    Some(bill.clone())
}

/// For the model that `--model` would choose by this name.
fn bill_of(config: &Config, name: &str) -> Option<Bill> {
    // The settings under `model`, such as a price, hold for the default model by whichever name it is called.
    let is_default = !config.settings.models.contains_key(name)
        && config.model("default").is_ok_and(|default| default.name == name || default.id == name);
    let model = config.model(if is_default { "default" } else { name }).ok()?;
    Bill::new(&model.name, &model.settings)
}

/// Every model that has a price, under each of its names. The user's own come first.
fn known_prices(config: &Config) -> Vec<(String, Bill)> {
    let mut known = Vec::new();
    if let Some(bill) = bill_of(config, "default") {
        known.push((bill.model.clone(), bill));
    }
    for name in config.settings.models.keys() {
        if let Some(bill) = bill_of(config, name) {
            known.push((name.clone(), bill));
        }
    }

    for (provider, models) in &config.catalogue().models {
        for (id, settings) in models {
            let full_name = format!("{provider}:{id}");
            if let Some(bill) = Bill::new(&full_name, settings) {
                known.push((id.clone(), bill.clone()));
                known.push((full_name, bill));
            }
        }
    }
    known
}

fn no_price(known: &[(String, Bill)], name: &str) -> Error {
    let names = known.iter().map(|(known_name, _)| known_name.as_str());
    let nearest = text::nearest(name, names).unwrap_or_default();
    Error::Input(format!(
        "No price is known for {name}. Did you mean {nearest}? `longhaul config models` lists the prices, and a \
         models.yaml in the home adds others."
    ))
}
