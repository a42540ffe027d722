SelectionReport = explain_selection = None
