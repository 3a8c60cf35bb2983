//! The request for a token (RFC 6749 and RFC 7523), and Azure's own form of it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use bytes::Bytes;
use form_urlencoded::{Serializer, byte_serialize};
use http::header::{ACCEPT, AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE};
use http::{Request, Uri};

use super::{Oidc, Origin, Proof};
use crate::security::Secret;
use crate::{Error, Result};

const JWT_BEARER_GRANT: &str = "urn:ietf:params:oauth:grant-type:jwt-bearer";
const JWT_ASSERTION_TYPE: &str = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";

pub(super) struct TokenRequest {
    pub http: Request<Bytes>,
    /// What must not be shown, should the endpoint quote it in an error.
    pub secrets: Vec<Secret>,
}

impl Oidc {
    /// Finds what is wrong without reading a file or asking a server.
    pub(super) fn check(&self) -> Result<()> {
        let (endpoint, names) = (&self.names.endpoint, &self.names);
        let has_credentials = self.proof.is_some() || self.grant.is_some();
        match &self.origin {
            Origin::Endpoint(url) | Origin::AzureMetadata(url) if !is_web_url(url.expose()) => {
                Err(Error::config(format!("{endpoint} is not an https:// or http:// URL")))
            }
            Origin::Endpoint(_) if has_credentials => self.check_credentials(),
            Origin::Endpoint(_) => {
                let (id, secret) = (&names.client_id, &names.client_secret);
                Err(Error::config(format!("{endpoint} needs {id} and {secret}, or an assertion"))
                    .with_advice("set those, or in code bring tokens with Sasl::oauth_bearer"))
            }
            _ if has_credentials => {
                Err(Error::config(format!("{endpoint} takes no secret and no assertion")))
            }
            _ => Ok(()),
        }
    }

    fn check_credentials(&self) -> Result<()> {
        let (id_name, secret_name) = (&self.names.client_id, &self.names.client_secret);
        match &self.proof {
            Some(Proof::Secret(secret)) if secret.expose().is_empty() => {
                return Err(Error::config(format!("{secret_name} is empty")));
            }
            Some(Proof::Secret(_)) if self.client_id.as_ref().is_none_or(String::is_empty) => {
                return Err(Error::config(format!("{secret_name} needs {id_name}")));
            }
            Some(Proof::Assertion(assertion)) => assertion.check()?,
            _ => {}
        }
        self.grant.iter().try_for_each(|assertion| assertion.check())
    }

    /// It blocks, since assertions come from files.
    pub(super) fn endpoint_request(&self, url: &str) -> Result<TokenRequest> {
        let mut request = Request::post(url)
            .header(ACCEPT, "application/json")
            .header(CACHE_CONTROL, "no-cache")
            .header(CONTENT_TYPE, "application/x-www-form-urlencoded");
        let (mut form, mut secrets) = (self.form(), Vec::new());
        let id = self.client_id.as_deref();
        let mut default_claims = vec![("aud", url)];
        if let Some(assertion) = &self.grant {
            let assertion = assertion.make(&default_claims)?;
            form.append_pair("grant_type", JWT_BEARER_GRANT);
            form.append_pair("assertion", assertion.expose());
            secrets.push(assertion);
        } else {
            form.append_pair("grant_type", "client_credentials");
        }
        if let Some(Proof::Assertion(assertion)) = &self.proof {
            default_claims.extend(id.into_iter().flat_map(|id| [("iss", id), ("sub", id)]));
            let assertion = assertion.make(&default_claims)?;
            form.append_pair("client_assertion_type", JWT_ASSERTION_TYPE);
            form.append_pair("client_assertion", assertion.expose());
            secrets.push(assertion);
        }
        if let (Some(Proof::Secret(secret)), Some(id)) = (&self.proof, id) {
            let credentials = BASE64.encode(match self.encodes_credentials {
                true => format!("{}:{}", url_encoded(id), url_encoded(secret.expose())),
                false => format!("{id}:{}", secret.expose()),
            });
            request = request.header(AUTHORIZATION, format!("Basic {credentials}"));
            secrets.extend([credentials.into(), url_encoded(secret.expose()).into()]);
            secrets.push(secret.clone());
        } else {
            form.extend_pairs(id.map(|id| ("client_id", id)));
        }
        self.finish(request.body(form.finish().into()), secrets)
    }

    pub(super) fn azure_request(&self, url: &str) -> Result<TokenRequest> {
        let id = self.client_id.as_ref().map(|id| ("client_id", id));
        let url = match self.form().extend_pairs(id).finish() {
            query if query.is_empty() => url.to_owned(),
            query if url.contains('?') => format!("{url}&{query}"),
            query => format!("{url}?{query}"),
        };
        self.finish(Request::get(url).header("metadata", "true").body(Bytes::new()), Vec::new())
    }

    /// Whether it may matter to the endpoint if the credentials are URL-encoded.
    pub(super) fn encoding_matters(&self, secret: &Secret) -> bool {
        let id = self.client_id.as_deref().unwrap_or_default();
        [id, secret.expose()].into_iter().any(|text| url_encoded(text) != text)
    }

    fn form(&self) -> Serializer<'static, String> {
        let mut form = Serializer::new(String::new());
        form.extend_pairs(self.parameters.iter().map(|(name, value)| (name, value.expose())));
        form
    }

    fn finish(
        &self,
        request: http::Result<Request<Bytes>>,
        secrets: Vec<Secret>,
    ) -> Result<TokenRequest> {
        let fault = |cause| Error::config(format!("{} is unusable: {cause}", self.names.endpoint));
        Ok(TokenRequest { http: request.map_err(fault)?, secrets })
    }
}

fn is_web_url(url: &str) -> bool {
    url.parse().is_ok_and(|url: Uri| matches!(url.scheme_str(), Some("http" | "https")))
}

fn url_encoded(text: &str) -> String {
    byte_serialize(text.as_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The request is only made, and never sent.
    #[test]
    fn a_managed_identity_is_asked_for_in_azures_published_form() {
        let oidc = Oidc::azure_managed_identity("https://ns.example").client_id("id");
        let Origin::AzureMetadata(url) = &oidc.origin else { panic!("it has another origin") };
        let request = oidc.azure_request(url.expose()).unwrap().http;
        let query = "api-version=2018-02-01&resource=https%3A%2F%2Fns.example&client_id=id";
        assert_eq!(request.uri().path(), "/metadata/identity/oauth2/token");
        assert_eq!(request.uri().query(), Some(query));
        assert_eq!(request.headers()["Metadata"], "true");
    }
}
