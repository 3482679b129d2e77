//! The scripts that the release workflow runs.

use super::*;

#[test]
fn release_needs_committed_version_and_matching_tag() {
    let world = world();
    let check = |version: &str, git_ref: &str| {
        world.command(path("scripts/check-version")).args([version, git_ref]).run().code
    };
    assert_eq!(check(VERSION, &format!("refs/tags/v{VERSION}")), 0);
    assert_eq!([check(VERSION, "refs/heads/main"), check("99.0.0", "refs/tags/v99.0.0")], [1, 1]);
}

#[test]
fn licence_requiring_more_than_notice_is_refused() {
    let script = "const { isAllowed } = await import(process.argv[1]);
                  console.log(process.argv.slice(2).map(isAllowed).join())";
    let world = world();
    let node = world.command("node").args(["--input-type=module", "-e", script]);
    let licences = ["GPL-3.0 OR MIT", "MIT AND GPL-3.0", "(MIT OR ISC) AND MPL-2.0", ""];
    let judged = node.arg(path("packaging/licences.mjs")).args(licences).run().ok();
    assert_eq!(judged.stdout, "true,false,false,false\n");
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn try_packages_script_passes() {
    let RegistryWorld { world, url, .. } = &RegistryWorld::new().publish();
    let tried = world.command(path("scripts/try-packages")).args([VERSION, url]).run().ok();
    assert_has(tried.stdout, "npm: two agents talked\npypi: two agents talked\n");
}

#[test]
fn published_packages_must_match_build_and_have_provenance() {
    let setup = RegistryWorld::new().publish();
    let verify = || {
        let node = setup.world.command("node").arg(path("packaging/verify.mjs")).arg(&*PACKAGES);
        node.args([VERSION, REPOSITORY, &setup.url]).run()
    };
    let files =
        fs::read_dir(&*PACKAGES).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    let (wheel, tarballs): (Vec<_>, Vec<_>) = files.partition(|file| file.ends_with(".whl"));
    let attest = |user: Value, repository: &str| {
        let release = json!({ "dist": { "attestations": { "provenance": {} } }, "_npmUser": user });
        for name in tarballs.iter().map(|file| file.rsplit_once('-').unwrap().0) {
            setup.change(name, json!({ "versions": { VERSION: release } }));
        }
        let provenance =
            json!({ "attestation_bundles": [{ "publisher": { "repository": repository } }] });
        setup.change(&format!("integrity/crewline/{VERSION}/{}/provenance", wheel[0]), provenance);
    };
    let assert_fails = |causes: &[&str]| {
        let verified = verify();
        assert_eq!(verified.code, 1);
        causes.iter().for_each(|cause| assert_has(&verified.stdout, cause));
    };
    assert_fails(&["it has no provenance", "provenance answered 404"]);
    attest(json!({}), "someone/else");
    assert_fails(&["published with a token", "provenance is of another repository"]);
    attest(json!({ "trustedPublisher": {} }), "example/crewline");
    assert_eq!(verify().ok().stdout.matches(": ok\n").count(), 3);
    fs::remove_file(setup.folder.join(&tarballs[0])).unwrap();
    fs::write(setup.folder.join(&tarballs[0]), "other").unwrap();
    assert_fails(&["tgz: it is served with other bytes"]);
}
