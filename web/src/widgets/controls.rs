//! Labelled controls that edit the workspace's fields. A control's id is its field's key.

use rankplan_core::Error;
use rankplan_core::workspace::{Field, Workspace};
use web_sys::HtmlSelectElement;
use yew::prelude::*;

use super::cause;
use super::text_box::TextBox;
use crate::store::{Action, Store, dispatching};

/// Browsers lay out a text area whole, which takes seconds for a longer text.
const MOST_EDITABLE_BYTES: usize = 400_000;

pub fn button(label: &str, onclick: Callback<MouseEvent>) -> Html {
    html! { <button {onclick}>{label}</button> }
}

/// A line of text that is part of a field, such as one key of a shape. `write` stores what is typed.
pub fn part_of(
    store: &Store,
    id: &'static str,
    label: &str,
    placeholder: &'static str,
    value: &str,
    write: fn(&mut Workspace, &str, &str),
) -> Html {
    let oninput = dispatching(store, move |text: String| {
        Action::Type(
            id,
            Box::new(move |workspace| {
                write(workspace, id, &text);
                Ok(String::new())
            }),
        )
    });
    html! {
        <div class="field">
            <label for={id}>{label}</label>
            <TextBox {id} value={value.to_owned()} {placeholder} {oninput} />
        </div>
    }
}

/// Makes controls, and marks the one whose field is at fault.
#[derive(Clone, Copy)]
pub struct Controls<'a> {
    store: &'a Store,
    fault: Option<(Field, &'a Error)>,
    is_whole: bool,
}

impl<'a> Controls<'a> {
    pub fn new(store: &'a Store, error: Option<&'a Error>) -> Self {
        let fault = error.and_then(|error| Some((Field::at_fault(error)?, error)));
        Self { store, fault, is_whole: false }
    }

    /// The same, for a control that takes a whole row.
    pub fn whole(self) -> Self {
        Self { is_whole: true, ..self }
    }

    fn error(&self, field: Field) -> Option<&Error> {
        self.fault.filter(|&(faulty, _)| faulty == field).map(|(_, error)| error)
    }

    fn text_box(&self, field: Field, text: &str, placeholder: &'static str, rows: Option<u32>) -> Html {
        let oninput = dispatching(self.store, move |text| Action::type_in(field, text));
        let (id, problem_id) = (field.key(), self.problem_id(field));
        html! { <TextBox {id} value={text.to_owned()} {placeholder} {rows} {problem_id} {oninput} /> }
    }

    fn problem_id(&self, field: Field) -> Option<String> {
        self.error(field).map(|_| format!("{}-problem", field.key()))
    }

    fn labelled(&self, field: Field, label: &str, control: Html) -> Html {
        html! {
            <div class={classes!("field", self.is_whole.then_some("whole"))}>
                <label for={field.key()}>{label}</label>
                {control}
                if let Some(error) = self.error(field) {
                    <div id={self.problem_id(field)} role="alert">{cause(error)}</div>
                }
            </div>
        }
    }

    pub fn text(&self, field: Field, label: &str, placeholder: &'static str) -> Html {
        self.labelled(field, label, self.text_box(field, self.store.get(field), placeholder, None))
    }

    pub fn area(&self, field: Field, label: &str, placeholder: &'static str, rows: u32) -> Html {
        self.area_showing(field, self.store.get(field), label, placeholder, rows)
    }

    /// A text area that shows other text than its field's until something is typed.
    pub fn area_showing(
        &self,
        field: Field,
        text: &str,
        label: &str,
        placeholder: &'static str,
        rows: u32,
    ) -> Html {
        let control = if text.len() > MOST_EDITABLE_BYTES {
            html! {
                <div class="row code">
                    <output class="rest" id={field.key()}>{format!("{} kB are loaded: too much to edit here.", text.len() / 1000)}</output>
                    {button("Remove", dispatching(self.store, move |_| Action::set(field, "")))}
                </div>
            }
        } else {
            self.text_box(field, text, placeholder, Some(rows))
        };
        self.labelled(field, label, control)
    }

    /// A list of values and their titles. A value that is none of them shows as the last.
    pub fn choice(&self, field: Field, label: &str, choices: &[(&str, &str)]) -> Html {
        let value = self.store.get(field);
        let chosen = choices.iter().position(|&(known, _)| known == value);
        let chosen = chosen.unwrap_or(if value.is_empty() { 0 } else { choices.len() - 1 });
        let control = html! {
            <Select
                id={field.key()}
                choices={choices.iter().map(|&(value, title)| (value.to_owned(), title.to_owned())).collect::<Vec<_>>()}
                {chosen}
                problem_id={self.problem_id(field)}
                onchange={dispatching(self.store, move |value: String| Action::set(field, value))}
            />
        };
        self.labelled(field, label, control)
    }
}

#[derive(Properties, PartialEq)]
struct SelectProps {
    id: &'static str,
    choices: Vec<(String, String)>,
    chosen: usize,
    problem_id: Option<String>,
    onchange: Callback<String>,
}

#[component]
fn Select(props: &SelectProps) -> Html {
    let element = use_node_ref();
    // Once the user has chosen, a list no longer follows its options' `selected` attributes; undo needs it to.
    use_effect({
        let (element, chosen) = (element.clone(), props.chosen);
        move || {
            element
                .cast::<HtmlSelectElement>()
                .into_iter()
                .for_each(|select| select.set_selected_index(chosen as i32))
        }
    });
    html! {
        <select
            ref={element} id={props.id}
            aria-invalid={props.problem_id.as_ref().map(|_| "true")} aria-describedby={props.problem_id.clone()}
            onchange={props.onchange.reform(|event: Event| event.target_unchecked_into::<HtmlSelectElement>().value())}
        >
            {for props.choices.iter().map(|(value, title)| html! { <option value={value.clone()}>{title}</option> })}
        </select>
    }
}
