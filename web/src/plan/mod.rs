//! The plan view: the form, the picture, the launchers' files and the table of ranks.

mod comparison;
mod form;
mod highlight;
mod output;
mod picture;

use std::rc::Rc;

use rankplan_core::plan::Plan;
use rankplan_core::workspace::{Field, Workspace};
use rankplan_core::{Block, Error, Finding, Severity};
use yew::prelude::*;

use crate::app::ViewProps;
use crate::browser;
use crate::shared::Shared;
use crate::store::{Action, Store, dispatching, use_store};
use crate::widgets::{Controls, FindingList, button, problem, table};

/// Tables beyond this many kinds of host are left to the downloads.
const MOST_TABLES: usize = 12;

#[derive(Properties, PartialEq)]
pub struct PlanProps {
    pub plan: Shared<Plan>,
}

#[component]
pub fn View(props: &ViewProps) -> Html {
    let store = use_store();
    let inputs = (store.workspace.only(&Workspace::plan_fields()), props.nodes.clone());
    let planned =
        use_memo(inputs, |(workspace, nodes)| workspace.plan(&nodes.0).map(|plan| Shared(Rc::new(plan))));
    let last_good = use_mut_ref(|| None);
    if let Ok(plan) = &*planned {
        last_good.replace(Some(plan.clone()));
    }
    let (plan, error): (Option<Shared<Plan>>, _) = (last_good.borrow().clone(), (*planned).as_ref().err());

    let (serious, notes): (Vec<Finding>, Vec<Finding>) = match &*planned {
        Ok(plan) => plan.0.findings().iter().cloned().partition(|finding| finding.severity < Severity::Note),
        Err(_) => Default::default(),
    };
    let source = store.workspace.has_rankfile().then_some(Field::Rankfile);
    let findings = |findings: Vec<Finding>| html! { <FindingList {findings} {source} /> };
    // What is wrong in a rankfile stands beside its text, and what is wrong in a plan above its picture.
    let (above, beside, notes) = match source {
        Some(_) => {
            let (of_lines, others): (Vec<_>, _) = notes.into_iter().partition(|note| note.line.is_some());
            (Vec::new(), [serious, of_lines].concat(), others)
        }
        None => (serious, Vec::new(), notes),
    };
    let inert = error.is_some();
    let stale = |content: Html| html! { <div class={classes!("stack", inert.then_some("stale"))} {inert}>{content}</div> };

    html! {
        <div class="columns">
            <section class="panel stack" aria-label="The job">{form::form(&store, error, &props.nodes)}</section>
            <highlight::Highlight>
                if let Some(error) = error.filter(|&error| !form::marks(&store, error)) {
                    <div class="panel" role="alert">{problem(error)}</div>
                }
                if !above.is_empty() {
                    <section class="panel" aria-label="Warnings">{findings(above)}</section>
                }
                if let Some(plan) = &plan {
                    {stale(html! { <picture::Panel plan={plan.clone()} nodes={props.nodes.clone()} /> })}
                }
                if source.is_some() {
                    {editor(&store, error, findings(beside))}
                }
                if let Some(plan) = &plan {
                    {stale(html! {
                        <div class="results">
                            <output::Panel plan={plan.clone()} />
                            <section class="panel stack" aria-label="Ranks">
                                <Tables plan={plan.clone()} />
                                {findings(notes)}
                            </section>
                        </div>
                    })}
                }
            </highlight::Highlight>
        </div>
    }
}

fn editor(store: &Store, error: Option<&Error>, findings: Html) -> Html {
    let label = "Rankfile: ERF, Open MPI or a jsrun command. It is checked as you type";
    let leave = |_| {
        browser::focus_soon("output");
        Action::quietly(|workspace| {
            workspace.back_to_planner();
            Ok(())
        })
    };
    let back = button("Back to the planner", dispatching(store, leave));
    html! {
        <section class="panel halves" aria-label="Rankfile">
            {Controls::new(store, error).area(Field::Rankfile, label, "", 10)}
            <div class="stack"><div class="row">{back}</div>{findings}</div>
        </section>
    }
}

#[component]
fn Tables(props: &PlanProps) -> Html {
    let (report, seat_ids) = (props.plan.0.report(), props.plan.0.seat_ids());
    let tables = report
        .blocks()
        .iter()
        .filter_map(|block| if let Block::Table(table) = block { Some(table) } else { None });
    let shown = tables.enumerate().filter(|&(place, _)| place < MOST_TABLES || place >= seat_ids.len());
    html! {
        <>
            {for shown.map(|(place, rows)| table(rows, "", seat_ids.get(place).map_or(&[], Vec::as_slice)))}
            if seat_ids.len() > MOST_TABLES {
                <p class="faint">{format!("{MOST_TABLES} of {} kinds of host are shown.", seat_ids.len())}</p>
            }
        </>
    }
}
