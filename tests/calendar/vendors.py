"""The behaviour tests that do not apply at Google or Outlook, and why."""

_REASONS = {
    "It reads our own mail about a meeting, and the vendor writes all of that": """
        test_a_second_change_builds_on_the_first_that_it_knows_of
        test_an_invitation_an_update_and_a_cancellation_are_each_sent_once
        test_one_occurrence_is_announced_alone
        test_someone_removed_gets_a_cancellation
        test_without_smtp_nothing_claims_to_be_sent
        test_someone_elses_meeting_is_not_announced_in_their_name
        test_accepting_and_then_declining
        test_an_invitation_holds_no_text_that_the_proposal_did_not_show
        test_someone_removed_while_the_event_moves_is_not_told_the_new_time
        test_an_invitation_to_a_second_address_is_answered_by_that_address
        test_an_alarm_stays_with_the_user
        test_a_note_goes_in_each_mail_and_not_into_the_event
        test_cancelling_keeps_the_earlier_ones_and_tells_guests_why
        test_the_standing_video_link_is_a_fact_or_a_setting
        test_another_time_is_proposed_and_the_event_stays
        test_a_change_starts_a_new_series_with_the_remaining_exceptions
    """,
    "No mail of ours can be left waiting": """
        test_a_cancellation_that_was_not_mailed_is_sent_later_and_only_once
        test_a_notice_that_a_later_change_outdates_does_not_go
        test_a_change_elsewhere_outdates_a_notice_but_a_reply_does_not
        test_a_notice_outlives_changes_that_it_is_not_about
        test_only_the_latest_answer_waits
    """,
    "The vendor cannot do it, so it is refused before approval": """
        test_a_guest_whom_the_card_did_not_name_is_not_mailed_unasked
        test_a_guests_proposal_is_refused_or_taken
        test_a_guest_can_leave_from_a_day_on_and_cannot_split
    """,
    "The vendor keeps no iCalendar text: no VTIMEZONE, unknown property or floating time": """
        test_a_new_series_keeps_its_hour_across_a_clock_change
        test_a_move_keeps_length_id_and_unknown_properties
        test_a_day_is_cut_at_the_users_midnight
    """,
}
NOT_AT_VENDORS = {name: reason for reason, names in _REASONS.items() for name in names.split()}
