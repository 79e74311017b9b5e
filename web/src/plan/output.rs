//! A tab for each launcher, with its file, command and job script.

use rankplan_core::launcher::Launcher;
use rankplan_core::plan::Plan;
use rankplan_core::workspace::{Field, Output, Workspace};
use rankplan_core::{Error, Finding, Result};
use yew::prelude::*;

use super::PlanProps;
use crate::browser;
use crate::shared::Shared;
use crate::store::{Action, Store, dispatching, use_store};
use crate::widgets::{Controls, FindingList, Tabs, button, problem, snippet};

const LINES_A_PAGE: usize = 50;

/// Hands a whole file to the user.
type Delivery = Box<dyn Fn(&Store, &[u8])>;

/// What the panel shows of an [`Output`].
struct Shown {
    file_name: String,
    lines: Vec<(String, Option<u64>)>,
    has_more: bool,
    usage: String,
    findings: Vec<Finding>,
}

impl Shown {
    fn of(output: &Output<'_>, page: usize) -> Self {
        let mut lines = output.excerpt(page * LINES_A_PAGE, LINES_A_PAGE + 1);
        let has_more = lines.len() > LINES_A_PAGE;
        lines.truncate(LINES_A_PAGE);
        Self {
            file_name: output.file_name().to_owned(),
            lines,
            has_more,
            usage: output.usage(),
            findings: output.findings().to_vec(),
        }
    }
}

#[component]
pub fn Panel(PlanProps { plan }: &PlanProps) -> Html {
    let store = use_store();
    let inputs = (store.workspace.only(Workspace::OUTPUT_FIELDS), plan.clone());
    // A page number holds only for the text that it was turned to in.
    let turned = use_state(|| None);
    let page = turned.as_ref().filter(|(then, _)| *then == inputs).map_or(0, |&(_, page)| page);
    let shown = use_memo((inputs.clone(), page), |((workspace, plan), page)| {
        workspace.output(&plan.0).map(|output| Shown::of(&output, *page))
    });
    let turn_to = |page: usize| {
        let (turned, inputs) = (turned.clone(), inputs.clone());
        move |_| turned.set(Some((inputs.clone(), page)))
    };

    let error = (*shown).as_ref().err();
    let is_marked = |error: &Error| {
        Field::at_fault(error)
            .is_some_and(|field| field != Field::Format && Workspace::OUTPUT_FIELDS.contains(&field))
    };
    let tabs: Vec<_> = Launcher::all().iter().map(|launcher| (launcher.name(), launcher.name())).collect();
    let line = |(text, seat): &(String, Option<u64>)| html! { <div data-seats={seat.map(|seat| seat.to_string())}>{text}</div> };
    let skipped = page * LINES_A_PAGE;
    html! {
        <section class="panel stack" aria-label="Launcher">
            <Tabs field={Field::Format} label="Launchers" choices={tabs} />
            if let Ok(shown) = &*shown {
                {toolbar(&store, plan, &shown.file_name)}
                <div id="output" class="code lines" tabindex="0" role="group" aria-label={shown.file_name.clone()}>
                    {for shown.lines.iter().map(line)}
                </div>
                if page > 0 || shown.has_more {
                    <div class="row">
                        <span class="rest faint">
                            {format!("Lines {} to {}. Copy and Download give all.", skipped + 1, skipped + shown.lines.len())}
                        </span>
                        <button disabled={page == 0} onclick={turn_to(page.saturating_sub(1))}>{"Earlier"}</button>
                        <button disabled={!shown.has_more} onclick={turn_to(page + 1)}>{"Later"}</button>
                    </div>
                }
                if !shown.usage.is_empty() {
                    {snippet(&store, "Use it with", shown.usage.clone())}
                }
                <FindingList findings={shown.findings.clone()} />
            }
            if let Some(error) = error.filter(|error| !is_marked(error)) {
                <div role="alert">{problem(error)}</div>
            }
            {settings(&store, Controls::new(&store, error))}
            if let Some(masked) = store.workspace.masked_program() {
                {problem(&masked)}
            }
            {snippet(&store, "The same from the command line", store.workspace.command_line())}
        </section>
    }
}

fn toolbar(store: &Store, plan: &Shared<Plan>, file_name: &str) -> Html {
    // The whole text is made only when it is asked for.
    let on_whole = |make: fn(&Output<'_>) -> Result<Vec<u8>>, deliver: Delivery| {
        let (store, plan) = (store.clone(), plan.clone());
        Callback::from(move |_| match store.workspace.output(&plan.0).and_then(|output| make(&output)) {
            Ok(bytes) => deliver(&store, &bytes),
            Err(error) => store.dispatch(Action::fail(error)),
        })
    };
    let saving = |name: &str| -> Delivery {
        let name = name.to_owned();
        Box::new(move |_, bytes| browser::download(&name, bytes))
    };
    let copying: Delivery =
        Box::new(|store, bytes| browser::copy(store, &String::from_utf8_lossy(bytes), "the whole file"));
    let edit = dispatching(store, {
        let plan = plan.clone();
        move |_| {
            let plan = plan.clone();
            browser::focus_soon(Field::Rankfile.key());
            Action::change(move |workspace| workspace.edit_as_text(&plan.0))
        }
    });
    let download = on_whole(|output| output.to_bytes(), saving(file_name));
    html! {
        <div class="row">
            <h2 class="rest">{store.workspace.launcher().title()}</h2>
            if !store.workspace.has_rankfile() {
                {button("Edit by hand", edit)}
            }
            {button("Plan JSON", on_whole(|output| output.plan_file(), saving("job.json")))}
            {button("Copy", on_whole(|output| output.to_bytes(), copying))}
            <button class="primary" title={file_name.to_owned()} onclick={download}>{"Download"}</button>
        </div>
    }
}

fn settings(store: &Store, controls: Controls<'_>) -> Html {
    let mut schedulers: Vec<String> =
        store.workspace.launcher().schedulers().iter().map(ToString::to_string).collect();
    // A scheduler that was chosen under another tab stays in the list, so that its refusal has a place.
    let chosen = store.get(Field::Script).to_owned();
    schedulers.extend(Some(chosen).filter(|chosen| !chosen.is_empty() && !schedulers.contains(chosen)));
    let scripts: Vec<_> = [("", "none")]
        .into_iter()
        .chain(schedulers.iter().map(|name| (name.as_str(), name.as_str())))
        .collect();
    html! {
        <div class="fields four">
            {controls.whole().text(Field::Program, "Program and arguments", "./app")}
            {controls.choice(Field::Script, "Job script for", &scripts)}
            {controls.choice(Field::Bind, "Bound by", &[("", "the launcher"), ("exec", "rankplan exec")])}
            {controls.text(Field::LauncherVersion, "Launcher version", "any")}
            {controls.choice(Field::CpuIndex, "ERF numbers", &[("", "logical"), ("physical", "physical")])}
        </div>
    }
}
