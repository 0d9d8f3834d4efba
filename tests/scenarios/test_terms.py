"""Terms hold in texts and documents, and SIGHUP takes over a change to their file alone."""

import os
import signal

from tests.support.pipeline import failure


def test_terms_are_kept_and_their_file_is_reloaded(pipeline, sandbox, tmp_path):
    def save(*rows):
        file.write_text("\r\n".join(["Source;Target;Language_To;Tenant", *rows]), "utf-16", newline="")

    def reload(expected):
        os.kill(process.pid, signal.SIGHUP)
        pipeline.wait_for(lambda: expected in process.output())

    def translated(id, text="Put the Ray-Ban glasses in your cart", **fields):
        pipeline.send(failure(id, source_text=text, **fields))
        return pipeline.expect("success", id=id)[0]["translated_text"]

    file, page, output = tmp_path / "terms.csv", tmp_path / "page.md", tmp_path / "out"
    save("cart;carrito;es", "cart;cesta & más;es;acme")
    page.write_text("# Cart\n\nWe sell **Ray-Ban** glasses.\n")
    pipeline.configure(
        terms={"keep": ["Ray-Ban"], "file": str(file)}, documents={"roots": [str(tmp_path)], "output": str(output)}
    )
    process = pipeline.start()

    general, own = translated("a"), translated("b", tenant="acme", format="html")
    assert (" Ray-Ban " in general, own) == (True, general.replace("carrito", "cesta &amp; más"))
    assert translated("c", "Cart") == "Carrito"
    translated("page", None, document={"uri": page.as_uri()}, version="1", tenant="acme")
    written = next(output.rglob("*.md")).read_text()
    assert (written.splitlines()[0], "**Ray-Ban**" in written) == ("# Cesta & más", True)

    save("cart;carro;es", "cart;cesta;es")
    reload("Line 3: line 2 has another target")
    assert "Line 3: line 2 has another target" in pipeline.cli("doctor", "--no-probe", status=1).stdout
    save("cart;carro;es")
    reload("configuration reloaded")
    assert translated("d") == general.replace("carrito", "carro") != general
    assert [call.text for call in sandbox.calls("") if "Ray" in call.text or "cart" in call.text.lower()] == []
