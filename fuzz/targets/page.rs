//! Whatever is pasted into the page, including what ranks printed; saved work; and share links.
#![no_main]

use rankplan_core::workspace::{Field, Workspace};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let mut workspace = Workspace::from_saved(text).unwrap_or_else(|_| Workspace::example());
    let _ = (workspace.open_link(text), workspace.take(text));
    workspace.to_saved();
    let _ = workspace.to_link();
    let Ok(plan) = workspace.plan(&workspace.cluster()) else { return };
    if !workspace.get(Field::Observed).is_empty()
        && let Ok(verification) = workspace.verification(&plan)
    {
        rankplan_fuzz::draw(&verification.report());
        rankplan_fuzz::use_plan(verification.placement());
    }
});
