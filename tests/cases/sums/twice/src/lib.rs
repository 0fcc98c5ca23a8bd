use proc_macro::TokenStream;

#[proc_macro]
pub fn twice(number: TokenStream) -> TokenStream {
    format!("2 * {number}").parse().unwrap()
}
