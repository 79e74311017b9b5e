//! A text field that follows the workspace without ever overwriting what is being typed.

use web_sys::js_sys::Reflect;
use yew::prelude::*;

#[derive(Properties, PartialEq)]
pub struct TextBoxProps {
    pub id: &'static str,
    pub value: String,
    pub placeholder: &'static str,
    /// With rows it is a text area.
    #[prop_or_default]
    pub rows: Option<u32>,
    /// The element that says what is wrong with the text.
    #[prop_or_default]
    pub problem_id: Option<String>,
    pub oninput: Callback<String>,
}

#[component]
pub fn TextBox(props: &TextBoxProps) -> Html {
    let element = use_node_ref();
    // On a slow machine, drawing lags behind the keys. A value that only echoes one of them must not be
    // written back over the later ones.
    let awaiting_echo = use_mut_ref(Vec::<String>::new);
    use_effect_with((props.id, props.rows, props.value.clone()), {
        let (element, awaiting_echo) = (element.clone(), awaiting_echo.clone());
        move |(.., value)| {
            let mut typed = awaiting_echo.borrow_mut();
            match typed.iter().position(|text| text == value) {
                Some(echoed) => drop(typed.drain(..=echoed)),
                None => {
                    typed.clear();
                    write(&element, value);
                }
            }
        }
    });
    let oninput = props.oninput.reform({
        let element = element.clone();
        move |_: InputEvent| {
            let text = read(&element);
            awaiting_echo.borrow_mut().push(text.clone());
            text
        }
    });
    html! {
        <@{if props.rows.is_some() { "textarea" } else { "input" }}
            ref={element} id={props.id} placeholder={props.placeholder} {oninput}
            type={props.rows.is_none().then_some("text")} rows={props.rows.map(|rows| rows.to_string())}
            aria-invalid={props.problem_id.as_ref().map(|_| "true")} aria-describedby={props.problem_id.clone()}
            spellcheck="false" autocomplete="off" autocapitalize="off"
        />
    }
}

// Both kinds of element have a `value`, but no common type that offers it.
fn read(element: &NodeRef) -> String {
    let value = element.get().and_then(|node| Reflect::get(&node, &"value".into()).ok());
    value.and_then(|value| value.as_string()).unwrap_or_default()
}

fn write(element: &NodeRef, text: &str) {
    element.get().into_iter().for_each(|node| drop(Reflect::set(&node, &"value".into(), &text.into())));
}
