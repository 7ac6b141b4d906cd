"""The lifetime and the isolation of a client's files."""


def test_files_of_closed_client_are_deleted_after_its_last_job(clients, client):
    with clients.track_job(client):
        clients.close_client(client)
        assert client.directory.exists()
    assert not client.directory.exists()


def test_client_is_found_only_with_its_browser_id(clients, client):
    assert clients.find_client("browser-id", client.page_id) is client
    assert clients.find_client("other-browser-id", client.page_id) is None
    assert clients.find_client(None, client.page_id) is None


def test_redact_paths_removes_server_directories(client, tmp_path):
    upload_path = client.uploads["spills"].directory / "set/a.png"
    message = f"{upload_path} and {tmp_path / 'root/synthetic'}"
    assert client.redact_paths(message) == "set/a.png and root/synthetic"
