from rankone._ui.cli.app import app

app(prog_name="rankone")
