//! The address rule, as a pure function. Nothing here opens a connection.

use longhaul_tools::{is_listed, is_public};

#[test]
fn only_one_public_host_is_public_however_its_address_is_wrapped() {
    let private = "0.0.0.0 127.9.9.9 10.1.2.3 172.16.0.1 172.31.255.255 192.168.0.1 169.254.169.254 100.100.100.200 192.0.0.192 \
                   168.63.129.16 224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1 \
                   64:ff9b::a9fe:a9fe 64:ff9b:1::1 2002:7f00:1:: 2001::1";
    let public = "1.1.1.1 172.15.0.1 172.32.0.1 100.128.0.1 198.18.0.7 2606:4700::1111 ::ffff:1.1.1.1 64:ff9b::101:101";
    for address in private.split_whitespace() {
        assert!(!is_public(address.parse().unwrap()), "{address}");
    }
    for address in public.split_whitespace() {
        assert!(is_public(address.parse().unwrap()), "{address}");
    }
}

#[test]
fn a_list_holds_hosts_their_subdomains_and_ports() {
    let list = ["Example.org", "http://localhost:3000/", "*.corp.test", "0.1"].map(String::from);
    let listed = [("example.org.", 443), ("docs.example.org", 80), ("localhost", 3000), ("wiki.corp.test", 1)];
    assert!(listed.iter().all(|(host, port)| is_listed(&list, host, *port)));
    let others = [("badexample.org", 443), ("example.org.evil.test", 443), ("localhost", 3001), ("10.0.0.1", 80)];
    assert!(!others.iter().any(|(host, port)| is_listed(&list, host, *port)));
}
