//! A private certificate authority.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    pub fn new(name: &str) -> Self {
        let (mut params, key) = named(name);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Self(CertifiedIssuer::self_signed(params, key).expect("sign a certificate"))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A certificate for `name`, and its key, in PEM.
    pub fn certify(&self, name: &str) -> (String, String) {
        let (params, key) = named(name);
        (params.signed_by(&key, &self.0).expect("sign a certificate").pem(), key.serialize_pem())
    }
}

fn named(name: &str) -> (CertificateParams, KeyPair) {
    let mut params = CertificateParams::new([name.to_owned()]).expect("a valid name");
    params.distinguished_name.push(DnType::CommonName, name);
    (params, KeyPair::generate().expect("make a key"))
}
